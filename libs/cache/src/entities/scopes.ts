import { AsyncLocalStorage } from 'node:async_hooks';
import type { QueryRunner } from 'typeorm';
import type { Tag } from '../change-log/index.js';
import { byEngine } from '../database/index.js';
import type { Read } from '../levels/index.js';

/** What one run of a loader has depended on. */
export class Load {
  readonly tags = new Set<Tag>();
  /** The names of the tables that it was seen to read. */
  readonly tables = new Set<string>();
  /** When the first of the cached values that it used expires. */
  expiresAt = Infinity;
  /** Why its value must not be cached. */
  untracked?: string;
  /** Timers that a loader started stay in its scope, but are no part of it. */
  isFinished = false;

  /** Without `isRecorded`, its own tags answer for all that it reads. */
  constructor(readonly isRecorded: boolean) {}

  add(tags: Iterable<Tag>): void {
    if (this.isRecorded) for (const tag of tags) this.tags.add(tag);
  }

  /** For a loader that this one called. */
  include(inner: Load): void {
    this.add(inner.tags);
    this.expiresAt = Math.min(this.expiresAt, inner.expiresAt);
    if (inner.untracked && this.isRecorded) this.bypass(inner.untracked);
  }

  bypass(reason: string): void {
    this.untracked ??= reason;
  }
}

/** The loader, and the `transaction()` callback, that the running code was called from. */
export const loads = new AsyncLocalStorage<Load | undefined>();
export const transactions = new AsyncLocalStorage<QueryRunner | undefined>();

export function currentLoad(): Load | undefined {
  const load = loads.getStore();
  return load?.isFinished ? undefined : load;
}

export function currentTransaction(): QueryRunner | undefined {
  const runner = transactions.getStore();
  return runner?.isTransactionActive ? runner : undefined;
}

/** A loader that uses another cached value depends on all that that value does. */
export function dependOn({ entry }: Read<unknown>, load = currentLoad()): void {
  if (!load) return;
  load.add(entry.tags);
  load.expiresAt = Math.min(load.expiresAt, entry.expiresAt);
}

/** For a read of the cache that has its own tags, and whose SQL must not be recorded. */
export async function readWithin<Value>(read: () => Promise<Read<Value>>): Promise<Value> {
  const load = currentLoad();
  const result = await (load ? loads.run(undefined, read) : read());
  if (load) dependOn(result, load);
  return result.entry.value;
}

export const WRITES = 'it writes, which a hit would skip';

/** Throws if a new transaction would wait for its own caller: SQLite has one writer at a time. */
export function checkNotWaitingForSelf(asker?: QueryRunner): void {
  const holder = currentTransaction();
  if (!holder || holder === asker || byEngine(holder, { mysql: true, sqlite: false })) return;
  throw new Error(
    "This write would wait for the SQLite transaction that its caller holds open. Use that transaction's manager, or write after it has ended.",
  );
}

/** For a write that commits by itself. */
export function noteSeparateWrite(): void {
  currentLoad()?.bypass(WRITES);
  checkNotWaitingForSelf();
}
