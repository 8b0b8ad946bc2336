const whole = new Intl.NumberFormat('en');
const signed = new Intl.NumberFormat('en', { signDisplay: 'exceptZero' });
const rough = new Intl.NumberFormat('en', { maximumFractionDigits: 2 });
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const scientific = new Intl.NumberFormat('en', { notation: 'scientific' });
const time = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

/** Every digit, however many. */
export const formatNumber = (value: bigint | number) => whole.format(value);
export const formatChange = (value: bigint) => signed.format(value);
export const formatRate = (value: number) =>
  value >= 100 ? whole.format(Math.round(value)) : rough.format(value);
export const formatTick = (value: number) =>
  (Math.abs(value) < 1e15 ? short : scientific).format(value);
export const formatTime = (at: string | number) => time.format(new Date(at));

/** As much of a time as tells it from the ticks beside it. */
export function formatTimeTick(ms: number, stepMs: number): string {
  const parts: Intl.DateTimeFormatOptions =
    stepMs < UNIT_MS.days
      ? { timeStyle: stepMs < UNIT_MS.minutes ? 'medium' : 'short' }
      : { month: 'short', [stepMs < 28 * UNIT_MS.days ? 'day' : 'year']: 'numeric' };
  return new Date(ms).toLocaleString(undefined, parts);
}

/** The service gives the upper bound of a bucket, and its last bucket has none. */
export function formatLatency(ms: number | null): string {
  if (ms === null) return '–';
  if (ms >= 10_000) return '> 5 s';
  return ms >= 1000 ? `≤ ${ms / 1000} s` : `≤ ${ms} ms`;
}

export const UNIT_MS = {
  days: 86_400_000,
  hours: 3_600_000,
  minutes: 60_000,
  seconds: 1000,
  ms: 1,
};
export type Unit = keyof typeof UNIT_MS;

/** In the largest unit that is exact. */
export function durationOf(ms: number): { amount: number; unit: Unit } {
  const unit = (Object.keys(UNIT_MS) as Unit[]).find((each) => ms % UNIT_MS[each] === 0) ?? 'ms';
  return { amount: ms / UNIT_MS[unit], unit };
}

export function formatDuration(ms: number): string {
  const { amount, unit } = durationOf(ms);
  return `${formatNumber(amount)} ${amount === 1 && unit !== 'ms' ? unit.slice(0, -1) : unit}`;
}

/** Takes digits as they are typed or pasted, and refuses what may be a fraction, such as 1,5. */
export function parseWhole(label: string, typed: string): bigint {
  const text = typed.normalize('NFKC').trim().replace('−', '-');
  if (!/^[+-]?(\d+|[1-9]\d{0,2}([, _']\d{3})+)$/.test(text)) {
    throw new Error(`${label} must be a whole number, such as 1200 or -5.`);
  }
  return BigInt(text.replace(/[^-\d]/g, ''));
}
