import type { Presence, Problem, Query, Read } from '#cache';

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
