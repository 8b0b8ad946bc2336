import type { Sql } from './sql.js';

/** The rows of each statement, in order. */
export type Results = unknown[][];

/** Each call is one round trip, however many statements it carries. */
export interface Transaction {
  run(statements: Sql[]): Promise<Results>;
  /** `read` runs after the COMMIT, and its rows are the last result. */
  commit(statements: Sql[], read?: Sql): Promise<Results>;
}

/** A transaction as its owner ends it. */
export interface OwnedTransaction extends Transaction {
  /** Does nothing once the transaction has ended. */
  rollBack(): Promise<void>;
}

/** Bounded access to the database. Every failure of the database is a `DatabaseFault`. */
export interface Connections {
  /** One statement outside any transaction. */
  read<Row>(statement: Sql): Promise<Row[]>;
  /** READ COMMITTED. Rolls back unless `work` commits. */
  transaction<T>(work: (transaction: Transaction) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

export const READ_DEADLINE_MS = 2000;
export const LOAD_DEADLINE_MS = 4000;
export const TRANSACTION_DEADLINE_MS = 3500;
export const LOCK_WAIT_SECONDS = 1;

export async function within<T>(
  transaction: OwnedTransaction,
  work: (transaction: Transaction) => Promise<T>,
  onStuck: () => void = () => undefined,
): Promise<T> {
  try {
    return await work(transaction);
  } finally {
    await transaction.rollBack().catch(onStuck);
  }
}
