import type { Assignment, History, Increment, Span, Value, Write } from '../history.js';

/** Whether one key may show `value` to a read that ran over `span`. */
type Admits = (value: Value, span: Span) => boolean;

export const isAcknowledged = (write: Write) => write.outcome === 'acknowledged';
export const mayHaveApplied = (write: Write) => write.outcome !== 'not_applied';

export const byKey = <T extends Write>(writes: T[]) => Map.groupBy(writes, (write) => write.key);

/** From [time, mark] events, a function that gives the highest mark set before a time. */
export function highestBefore(events: number[][], initial: number): (time: number) => number {
  const sorted = events.toSorted(([a], [b]) => a - b);
  const highest = [initial];
  for (const [, mark] of sorted) highest.push(Math.max(mark, highest.at(-1)));
  return (time) => {
    let [low, high] = [0, sorted.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (sorted[middle][0] < time) low = middle + 1;
      else high = middle;
    }
    return highest[low];
  };
}

/** A counter is at least what was acknowledged before a read, and at most what was asked for. */
function counterRange(increments: Increment[]) {
  const answers = increments.filter(isAcknowledged).map(({ end, answers }) => [end, answers[0]]);
  const starts = increments.filter(mayHaveApplied).map(({ start }) => start);
  const counts = starts.sort((a, b) => a - b).map((start, index) => [start, index + 1]);
  return { floor: highestBefore(answers, 0), ceiling: highestBefore(counts, 0) };
}

/**
 * A register may show a write until another, begun after that one ended, is acknowledged. A write
 * of unknown outcome never ends: it may land at any later time.
 */
function registerRule(assignments: Assignment[]): Admits {
  const overwrittenUpTo = highestBefore(
    assignments.filter(isAcknowledged).map(({ start, end }) => [end, start]),
    -Infinity,
  );
  const lastEndOf = new Map<Value, (time: number) => number>([[null, () => -Infinity]]);
  for (const [value, writes] of Map.groupBy(assignments.filter(mayHaveApplied), (w) => w.value)) {
    const ends = writes.map((write) => [write.start, isAcknowledged(write) ? write.end : Infinity]);
    lastEndOf.set(value, highestBefore(ends, -Infinity));
  }
  return (value, { start, end }) => {
    const lastEnd = lastEndOf.get(value)?.(end) ?? -Infinity;
    const wasWritten = value === null || lastEnd > -Infinity;
    return wasWritten && lastEnd >= overwrittenUpTo(start);
  };
}

/** What each key of a history could show, and when. */
export class Timeline {
  private readonly counters = new Map<string, ReturnType<typeof counterRange>>();
  private readonly registers = new Map<string, Admits>();

  constructor({ increments, assignments }: History) {
    for (const [key, writes] of byKey(increments)) this.counters.set(key, counterRange(writes));
    for (const [key, writes] of byKey(assignments)) this.registers.set(key, registerRule(writes));
  }

  /** Says why these keys cannot have shown, or summed to, `value` over `span`. */
  objection(keys: readonly string[], value: Value, span: Span): string | undefined {
    const admits = this.registers.get(keys[0]);
    if (admits) return admits(value, span) ? undefined : 'overwritten by then, or never written';

    let [floor, ceiling] = [0, 0];
    for (const key of keys) {
      floor += this.counters.get(key)?.floor(span.start) ?? 0;
      ceiling += this.counters.get(key)?.ceiling(span.end) ?? 0;
    }
    if (value === null || value < floor) return `${floor} was already acknowledged`;
    return value > ceiling ? `only ${ceiling} had been asked for` : undefined;
  }
}
