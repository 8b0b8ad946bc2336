import type { History } from '../history.js';
import { checkDurable } from './durable.js';
import { checkFresh } from './fresh.js';
import { checkMonotonic } from './monotonic.js';
import { checkOnce } from './once.js';

/** By promise: what judges every history, of counters and of the entity alike. */
export const CHECKERS = {
  fresh: checkFresh,
  monotonic: checkMonotonic,
  durable: checkDurable,
  once: checkOnce,
} satisfies Record<string, (history: History) => string[]>;

/** The violations of each promise in these histories. */
export const checkAll = (histories: History[]): Record<string, string[]> =>
  Object.fromEntries(
    Object.entries(CHECKERS).map(([promise, check]) => [
      promise,
      histories.flatMap((history) => check(history)),
    ]),
  );
