import type { Scope } from '../config/index.js';
import type { Guest, Reach } from './reach.js';
import type { Revocation } from './revocation.js';

export interface Caller {
  /** Names the API key without revealing it. Absent when no key was needed. */
  readonly key?: string;
  /** What the history calls it. */
  readonly name?: string;
  readonly scope: Scope;
  /** Present when the caller is let in only because the route is public. */
  readonly guest?: Guest;
  /** Present for a key that is limited to some prefixes. */
  readonly reach?: Reach;
  /** Its space of idempotency keys. The secrets of API_KEYS share the one without a name. */
  readonly space?: string;
  /** Present for a stored key. */
  readonly revocation?: Revocation;
}

/** Throws unless the caller may touch all these keys or prefixes. */
export function confine(caller: Partial<Caller> | undefined, keys: readonly string[]): void {
  caller?.guest?.confine(keys);
  caller?.reach?.confine(keys);
}
