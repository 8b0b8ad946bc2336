import type { History } from '../history.js';
import { Timeline } from './timeline.js';

/** A read that starts after a write was acknowledged shows that write or a later one. */
export function checkFresh(history: History): string[] {
  const timeline = new Timeline(history);
  return history.reads.flatMap((read) => {
    const { keys, value, target, path, level, start } = read;
    const objection = timeline.objection(keys, value, read);
    if (!objection) return [];
    const what = keys.length === 1 ? keys[0] : 'the sum';
    return `at ${start.toFixed(0)} ms ${target} (${level}) gave ${what} as ${value} for ${path}: ${objection}`;
  });
}
