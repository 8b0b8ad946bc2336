import { messageOf } from '../common/index.js';
import type { Sql } from './sql.js';

/** The rows of each statement, in order. */
export type Results = unknown[][];

/** Each call is one round trip, however many statements it carries. */
export interface Transaction {
  run(statements: Sql[]): Promise<Results>;
  commit(statements: Sql[]): Promise<Results>;
}

/** Bounded access to the database. Every failure of the database is a `DatabaseFault`. */
export interface Connections {
  /** One statement outside any transaction. */
  read<Row>(statement: Sql): Promise<Row[]>;
  /** READ COMMITTED. Rolls back unless `work` commits. */
  transaction<T>(work: (transaction: Transaction) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** Runs one long read at a time, apart from all other work, and ends it when the signal aborts. */
export interface Scans {
  read<Row>(statement: Sql, signal: AbortSignal): Promise<Row[]>;
  close(): Promise<void>;
}

export type FaultKind =
  | 'conflict' // a deadlock or duplicate key: rolled back, and worth running again
  | 'locked' // someone else holds a row: rolled back
  | 'rejected' // the database refused a statement: rolled back
  | 'unreachable' // no answer, and no COMMIT was sent
  | 'unknown'; // no sure answer to a COMMIT

export class DatabaseFault extends Error {
  constructor(
    readonly kind: FaultKind,
    cause: unknown,
  ) {
    super(messageOf(cause), { cause });
  }
}

export const READ_DEADLINE_MS = 2000;
export const LOAD_DEADLINE_MS = 4000;
export const TRANSACTION_DEADLINE_MS = 3500;
export const LOCK_WAIT_SECONDS = 1;
