import type { Stamp, Tag } from '../changes/index.js';
import type { Problem } from '../common/index.js';
import type { Demand } from './demand.js';

/** A read that can be cached. `null` stands for absence, which is kept only briefly. */
export interface Query<Value> {
  /** Equal keys must mean equal values of the same shape, across releases too. */
  readonly key: string;
  /** A write that names one of these makes the value stale. */
  readonly tags: readonly Tag[];
  /** Shortens CACHE_TTL_SECONDS. */
  readonly ttlMs?: number;
  /** Keeps the value out of Redis. It is read after `load`. */
  readonly local?: boolean;
  /** Reads the primary, outside any transaction. */
  load(demand: Demand): Promise<Value>;
  /** What a route answers in place of `null`. */
  absence?(): Problem;
  /**
   * The keys and prefixes that the answer tells of. It is asked before the read, and again with
   * the value. A query without it is never public.
   */
  reveals?(value?: Value): readonly string[];
}

export interface Entry<Value> {
  /** Shared by all readers, so never to be changed. */
  readonly value: Value;
  /** The last log entry applied before the value's query began. */
  readonly stamp: Stamp;
  readonly tags: readonly Tag[];
  /** Wall-clock times, the same at every level. */
  readonly refreshAt: number;
  readonly expiresAt: number;
  /** Whatever the reader last made of the value, kept for the next hit. */
  memo?: unknown;
}

export type Level = 'memory' | 'redis' | 'database';

export interface Read<Value> {
  readonly entry: Entry<Value>;
  readonly level: Level;
  /** The value is what this log entry left, or newer. It may be later than the entry's stamp. */
  readonly asOf: Stamp;
}
