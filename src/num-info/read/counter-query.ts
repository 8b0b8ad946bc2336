import type { Presence, Problem, Query, Read } from '#cache';
import type { Caller } from '../../access/index.js';

export interface CounterQuery<Value> extends Query<Value> {
  /** Never optional here, since a `bigint` without one would fail only where there is Redis. */
  readonly codec: Query<Value>['codec'];
  /** What a caller is told in place of `null`. */
  absence?: () => Problem;
  /** The same read of another counter, which needs only that key checked. */
  forKey?: (key: string) => CounterQuery<Value>;
  /** Takes the place of one read from the cache, for an answer that is waited for. */
  wait?: (caller?: Presence) => Promise<Read<Value>>;
  /** The keys and prefixes that the answer tells of: asked before the read, and with the value. */
  reveals(value?: Value): readonly string[];
}

/** Throws what the caller is told in place of this value, if anything. */
export function checkValue<Value>(query: CounterQuery<Value>, value: Value, caller?: Caller): void {
  caller?.guest?.confine(query.reveals(value));
  // To a limited key, the id of another's counter is an unused one.
  const objection = caller?.reach?.objectionTo(query.reveals(value));
  const refusal = value === null || objection ? (query.absence?.() ?? objection) : undefined;
  if (refusal) throw refusal;
}
