import * as fc from 'fast-check';
import { bucketsOf, periodOf, textOf } from './buckets.js';

const HOUR_MS = 3_600_000;
const iso = (ms) => new Date(ms).toISOString();

/** Their clocks have changed by half an hour, off the hour, at midnight, or by a whole day. */
const ZONES = [
  'Europe/Berlin',
  'Australia/Lord_Howe',
  'Pacific/Chatham',
  'America/St_Johns',
  'America/Sao_Paulo',
  'Pacific/Apia',
];

const nearClockChange = fc
  .tuple(
    fc.constantFrom(...ZONES),
    fc.integer({ min: 2005, max: 2017 }),
    fc.constantFrom('01', '06', '12'),
    fc.integer({ min: -18, max: 18 }),
  )
  .map(([tz, year, month, shift]) => {
    const time = Temporal.PlainDate.from(`${year}-${month}-01`).toZonedDateTime(tz);
    const change = time.getTimeZoneTransition('next') ?? time;
    return { tz, fromMs: change.epochMilliseconds + shift * 5 * 60_000 };
  });

describe('the buckets of a series', () => {
  it('cover the period, and each holds a part of it', () => {
    const steps = fc.constantFrom('minute', 'hour', 'day', 'month');
    const lengths = fc.integer({ min: 1, max: 3 * HOUR_MS });
    fc.assert(
      fc.property(nearClockChange, steps, lengths, ({ tz, fromMs }, step, length) => {
        const endMs = fromMs + length;
        const buckets = bucketsOf(periodOf({ step, tz, from: iso(fromMs) }), endMs);
        const starts = buckets.map((start) => Date.parse(textOf(start)));
        expect(starts).toEqual([...new Set(starts)].sort((a, b) => a - b));
        expect(starts.findLastIndex((start) => start <= fromMs)).toBe(0);
        expect(starts.findIndex((start) => start >= endMs)).toBe(starts.length - 1);
      }),
      { seed: 16, numRuns: 1000 },
    );
  });

  it('take one instant alike in every zone, with or without the + of its offset', () => {
    fc.assert(
      fc.property(nearClockChange, ({ tz, fromMs }) => {
        const text = textOf(periodOf({ step: 'day', tz, from: iso(fromMs) }).from);
        for (const from of [text, text.replace('+', ' ')]) {
          expect(periodOf({ step: 'day', tz: 'UTC', from }).from.epochMilliseconds).toBe(fromMs);
        }
      }),
      { seed: 16 },
    );
  });

  it('may start with 1970 in any zone', () => {
    const { from } = periodOf({ step: 'month', tz: 'America/New_York', from: iso(0) });
    expect(from.epochMilliseconds).toBe(0);
  });

  it('refuse an offset that no zone has', () => {
    expect(() => periodOf({ step: 'day', tz: '-05:07', from: '2027-01-01' })).toThrow(/IANA/);
  });
});
