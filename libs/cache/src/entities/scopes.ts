import { AsyncLocalStorage } from 'node:async_hooks';
import type { QueryRunner } from 'typeorm';

export interface Load {
  /** All that the loader may read. Absent where explicit tags answer for that. */
  tables?: ReadonlySet<string>;
  /** Timers that a loader started stay in its scope, but are no part of it. */
  finished: boolean;
}

/** The loader, and the `transaction()` callback, that the running code was called from. */
export const loads = new AsyncLocalStorage<Load>();
export const transactions = new AsyncLocalStorage<QueryRunner | undefined>();

export function currentLoad(): Load | undefined {
  const load = loads.getStore();
  return load?.finished ? undefined : load;
}

export function currentTransaction(): QueryRunner | undefined {
  const runner = transactions.getStore();
  return runner?.isTransactionActive ? runner : undefined;
}

/** Throws if a loader reads a table whose writes would not invalidate its value. */
export function checkRead(table: string): void {
  if (currentLoad()?.tables?.has(table) !== false) return;
  throw new Error(
    `A cached loader read the table ${table}, whose writes would leave it stale. Add its entity to "entities".`,
  );
}

export function checkNotLoading(): void {
  if (!currentLoad()) return;
  throw new Error('A cached loader must not write, since a hit skips it. Write before or after.');
}

/** Throws if a new transaction would wait for its own caller: SQLite has one writer at a time. */
export function checkNotWaitingForSelf(): void {
  if (currentTransaction()?.dataSource.options.type !== 'better-sqlite3') return;
  throw new Error(
    "This write would wait for the SQLite transaction that its caller holds open. Use that transaction's manager, or write after it has ended.",
  );
}

/** For a write that commits by itself. */
export function checkSeparateWrite(): void {
  checkNotLoading();
  checkNotWaitingForSelf();
}
