import type { Stamp, Tag } from '../change-log/index.js';
import { unavailable } from '../database/index.js';

/** A read that can be cached. `null` stands for absence, which is kept only briefly. */
export interface Query<Value> {
  /** Equal keys must mean equal values of the same shape, across releases too. */
  readonly key: string;
  /** A write that names one of these makes the value stale. */
  readonly tags: readonly Tag[];
  /**
   * Its tags are known only after `load`, and so are stored with its value. Its rows may show
   * before their log entry does, so its reads are fresh, but may go back during a write.
   */
  readonly isRecorded?: boolean;
  /** Unless it is false, a hit late in the TTL loads the value again. */
  readonly isRefreshed?: boolean;
  /** Shortens the cache's own TTL. It is read after `load` or `derive`. */
  readonly ttlMs?: number;
  /** Keeps the value out of Redis. It is read after `load`. */
  readonly local?: boolean;
  /** Reads the primary, outside any transaction. */
  load(demand: Demand): Promise<Value>;
  /** Gives the value as of the last applied entry, if that takes no I/O. */
  derive?(): Value | undefined;
  /** Set where a derived value costs less to make again than to keep. */
  readonly isTransient?: boolean;
  /**
   * For a value that is derived from those of other queries: passes those that memory lacks to
   * `read`. It is loaded as a whole only if it still cannot be derived.
   */
  gather?(read: (part: Query<unknown>) => Promise<void>, demand: Demand): Promise<unknown>;
  /** Not needed where the value is JSON as it is. */
  readonly codec?: JsonCodec<Value>;
}

/** The form of a value in Redis. It is never given `null`. */
export interface JsonCodec<Value> {
  toJson(value: NonNullable<Value>): unknown;
  fromJson(json: unknown): Value;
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

/** The header of RFC 9211. */
export const CACHE_STATUS: Record<Level | 'none', string> = {
  memory: 'numinfo; hit; detail=memory',
  redis: 'numinfo; hit; detail=redis',
  database: 'numinfo; fwd=miss; detail=database',
  none: 'numinfo; fwd=bypass',
};

export interface Read<Value> {
  readonly entry: Entry<Value>;
  readonly level: Level;
  /** The value is what this log entry left, or newer. It may be later than the entry's stamp. */
  readonly asOf: Stamp;
}

export const ANSWER_DEADLINE_MS = 4500;
const CHECK_EVERY_MS = 50;

/** Whether a caller still waits for its answer. It is cheaper than a signal for each request. */
export type Presence = () => boolean;

export const late = () => unavailable('The database did not answer in time');

/** Who waits for a load, and until when. Work that is not wanted must not start or go on. */
export class Demand {
  /** Set for good once every caller was found to have left. */
  isAbandoned = false;
  /** A load that knows the latest revision that it saw leaves it here, and saves a poll. */
  seenRevision = Infinity;
  private readonly endMs = performance.now() + ANSWER_DEADLINE_MS;
  /** Absent once someone waits whose leaving cannot be seen. */
  private callers?: Presence[] = [];

  constructor(caller?: Presence) {
    this.add(caller);
  }

  get remainingMs(): number {
    return this.endMs - performance.now();
  }

  add(caller?: Presence): void {
    if (caller) this.callers?.push(caller);
    else this.callers = undefined;
  }

  isWanted(): boolean {
    this.isAbandoned ||= this.callers?.some((isPresent) => isPresent()) === false;
    return !this.isAbandoned && this.remainingMs > 0;
  }

  /** Runs work that can be interrupted, and aborts its signal when it is no longer wanted. */
  async whileWanted<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const unwanted = new AbortController();
    const timer = setInterval(() => {
      if (!this.isWanted()) unwanted.abort();
    }, CHECK_EVERY_MS);
    try {
      return await work(unwanted.signal);
    } finally {
      clearInterval(timer);
    }
  }
}
