import type { History, Read } from '../history.js';
import { highestBefore } from './timeline.js';

const nameOf = ({ keys }: Read) => keys.join();

/** Once any read has shown a write, no read that starts later shows an older state. */
export function checkMonotonic(history: History): string[] {
  if (!history.isMonotonic) return [];
  const registers = Map.groupBy(history.assignments, ({ key }) => key);
  const groups = Map.groupBy(history.reads, nameOf);
  const highest = new Map(
    [...groups].map(([name, reads]) => [
      name,
      highestBefore(
        reads.map(({ end, value }) => [end, value ?? 0]),
        0,
      ),
    ]),
  );

  /** Counters only rise, and a sum is at least what its parts have shown. */
  const fell = (read: Read) => {
    const shown = (name: string) => highest.get(name)?.(read.start) ?? 0;
    const parts = read.keys.reduce((sum, key) => sum + shown(key), 0);
    return read.value < Math.max(parts, shown(nameOf(read)));
  };

  return [...groups].flatMap(([name, reads]) => {
    const wentBack = registers.has(name) ? registerRule(registers.get(name), reads) : fell;
    return reads
      .filter(wentBack)
      .map(
        ({ start, target, level, value, path }) =>
          `at ${start.toFixed(0)} ms ${target} (${level}) gave ${name} as ${value} for ${path}, after a newer state had been shown`,
      );
  });
}

/** A write is older than another if it had ended, or had been shown, before that one began. */
function registerRule(writes: History['assignments'], reads: Read[]) {
  const setting = new Map(writes.map((write) => [write.value, write]));
  const numbers = reads.filter(({ value }) => value !== null && setting.has(value));
  const newestShown = highestBefore(
    numbers.map(({ end, value }) => [end, setting.get(value).start]),
    -Infinity,
  );
  const firstShown = new Map();
  for (const { value, end } of numbers)
    firstShown.set(value, Math.min(end, firstShown.get(value) ?? end));
  const endOf = ({ value, end, outcome }) =>
    Math.min(outcome === 'unknown' ? Infinity : end, firstShown.get(value) ?? Infinity);
  const deletes = writes.filter(
    ({ value, outcome }) => value === null && outcome !== 'not_applied',
  );
  const lastDeleteEnd = highestBefore(
    deletes.map((each) => [each.start, endOf(each)]),
    -Infinity,
  );

  return ({ value, start, end }: Read) => {
    // A value that nobody wrote is for Fresh to find.
    if (value !== null && !setting.has(value)) return false;
    return (value === null ? lastDeleteEnd(end) : endOf(setting.get(value))) < newestShown(start);
  };
}
