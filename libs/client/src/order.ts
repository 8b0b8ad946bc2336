import type { Conditions, Fields, Operation } from './types.js';

/**
 * Writes of one key keep their order, unless they are of the same kind. Kind 0 is like no other,
 * nor like itself.
 */
export type Kind = number;

/** Increments in one direction give the same sum in any order, so they need not wait in line. */
export function kindOf(op: unknown, fields: unknown): Kind {
  if (op !== 'increment' || isConditional(fields)) return 0;
  const { by, create } = (fields ?? {}) as Fields<'IncrementDto'>;
  return (Number(by) < 0 ? 1 : 2) + (create ? 2 : 0);
}

export function isConditional(fields: unknown): boolean {
  const { if_num, if_absent } = (fields ?? {}) as Conditions;
  return if_num !== undefined || if_absent !== undefined;
}

/** The keys that one request writes. */
export class Footprint {
  /** For a write by id or by prefix, which may touch any key. */
  static readonly ALL = new Footprint();

  readonly #kinds = new Map<unknown, Kind>();

  static of(operations: unknown): Footprint {
    const footprint = new Footprint();
    for (const each of [operations].flat() as (Operation | undefined)[]) {
      footprint.add(each?.info_key, kindOf(each?.op, each));
    }
    return footprint;
  }

  add(key: unknown, kind: Kind = 0): this {
    const known = this.#kinds.get(key);
    if (known !== kind) this.#kinds.set(key, known === undefined ? kind : 0);
    return this;
  }

  conflictsWith(other: Footprint): boolean {
    if (this === Footprint.ALL || other === Footprint.ALL) return true;
    if (this.#kinds.size > other.#kinds.size) return other.conflictsWith(this);
    for (const [key, kind] of this.#kinds) {
      const theirs = other.#kinds.get(key);
      if (theirs !== undefined && (theirs !== kind || kind === 0)) return true;
    }
    return false;
  }
}
