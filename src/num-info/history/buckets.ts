import { invalid } from '#cache';
import type { SeriesDto, SeriesStep } from './history.dto.js';

const MAX_BUCKETS = 10_000;

/** Every time zone in use is a whole number of these from UTC. */
export const ZONE_MINUTES = 15;

const YEARS = { first: 1970, last: 9998 };

/** A query string turns the `+` of an offset into a space. */
const LOST_PLUS = /(?<=[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?) (?=\d\d(?::?\d\d)?$)/i;
const OFFSET = /[T ]\d.*(Z|[+-]\d\d(:?\d\d)?)$/i;

type Time = Temporal.ZonedDateTime;

/** What a series spans. Without `to`, it ends when it is read. */
export interface Period {
  step: SeriesStep;
  from: Time;
  to?: Time;
}

export function periodOf({ step, from, to, tz }: SeriesDto): Period {
  if (!isZone(tz)) throw invalid('tz', 'must be an IANA time zone, such as Europe/Berlin');
  const period = {
    step,
    from: timeIn(tz, 'from', from),
    to: to === undefined ? to : timeIn(tz, 'to', to),
  };
  if (period.to && period.to.epochMilliseconds <= period.from.epochMilliseconds) {
    throw invalid('to', 'must be after from');
  }
  return period;
}

/** Temporal also takes any offset for a zone. */
function isZone(tz: string): boolean {
  try {
    return Temporal.Now.zonedDateTimeISO(tz).offsetNanoseconds % (ZONE_MINUTES * 60e9) === 0;
  } catch {
    return false;
  }
}

function timeIn(zone: string, field: string, given: string): Time {
  const text = given.trim().replace(LOST_PLUS, '+');
  const [time, later] = [parse(zone, text, 'compatible'), parse(zone, text, 'later')];
  const isLateEnough = time && (time.year >= YEARS.first || time.epochMilliseconds >= 0);
  if (!isLateEnough || time.year > YEARS.last || text.includes('[')) {
    throw invalid(field, 'must be a time since 1970, such as 2027-01-31 or 2027-01-31T08:00:00Z');
  }
  // A day starts at its first midnight, so a date alone is never in doubt.
  if (text.includes(':') && !later?.equals(time)) {
    throw invalid(field, 'comes twice in tz, as the clocks go back; add its offset');
  }
  return time.round({ smallestUnit: 'millisecond', roundingMode: 'ceil' });
}

function parse(zone: string, text: string, disambiguation: 'compatible' | 'later') {
  try {
    return OFFSET.test(text)
      ? Temporal.Instant.from(text).toZonedDateTimeISO(zone)
      : Temporal.PlainDateTime.from(text).toZonedDateTime(zone, { disambiguation });
  } catch {
    return undefined;
  }
}

/** The start of each bucket that the period touches, and last the start of the next. */
export function bucketsOf({ step, from }: Period, endMs: number): Time[] {
  const starts = [bucketOf(from, step)];
  for (let start = starts[0] as Time; start.epochMilliseconds < endMs; starts.push(start)) {
    if (starts.length > MAX_BUCKETS) {
      throw invalid(
        'from',
        `must give at most ${MAX_BUCKETS} buckets; take a longer step or a shorter period`,
      );
    }
    start = after(start, step);
  }
  return starts;
}

/** Just after a clock change, rounding can give another bucket, so this comes from before it. */
function bucketOf(time: Time, step: SeriesStep): Time {
  let start = startOf(step === 'minute' ? time : time.subtract({ hours: 2 }), step);
  while (after(start, step).epochMilliseconds <= time.epochMilliseconds) start = after(start, step);
  return start;
}

function startOf(time: Time, step: SeriesStep): Time {
  if (step === 'day') return time.startOfDay();
  if (step === 'month') return time.with({ day: 1, hour: 12 }).startOfDay();
  return time.round({ smallestUnit: step, roundingMode: 'floor' });
}

/** Days go by the calendar, and where a midnight is skipped they start later. */
function after(start: Time, step: SeriesStep): Time {
  if (step === 'minute') return start.add({ minutes: 1 });
  // Some clocks change by half an hour.
  if (step === 'hour')
    return start.add({ hours: 1 }).round({ smallestUnit: step, roundingMode: 'ceil' });
  const date = start.toPlainDate().add(step === 'day' ? { days: 1 } : { months: 1 });
  return date.toZonedDateTime(start.timeZoneId);
}

/** RFC 3339. */
export const textOf = (time: Time) =>
  time.timeZoneId === 'UTC'
    ? new Date(time.epochMilliseconds).toISOString()
    : time.toString({ timeZoneName: 'never', fractionalSecondDigits: 3 });
