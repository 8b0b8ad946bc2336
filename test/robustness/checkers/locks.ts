import type { Span } from '../history.js';

/** From the request for a lock to its grant. */
export interface Holding extends Span {
  name: string;
  fence: number;
  /** The client was sure of the lock from `end` to this: its expiry, or the start of its release. */
  until: number;
}

/** No lock has two holders at once, and each holder's fence is above those of the earlier ones. */
export function checkLocks(holdings: Holding[]): string[] {
  // A grant that arrived after its expiry gave nothing to rely on, and no place in the order.
  const held = holdings.filter(({ end, until }) => end < until).sort((a, b) => a.end - b.end);
  return [...Map.groupBy(held, ({ name }) => name)].flatMap(([name, inOrder]) =>
    inOrder.slice(1).flatMap(({ end, fence }, index) => {
      const earlier = inOrder[index];
      const when = `at ${end.toFixed(0)} ms ${name}`;
      if (end < earlier.until) return `${when} had two holders, ${earlier.fence} and ${fence}`;
      return fence > earlier.fence ? [] : `${when} got the fence ${fence} after ${earlier.fence}`;
    }),
  );
}
