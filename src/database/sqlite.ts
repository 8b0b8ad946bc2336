import { setTimeout as sleep } from 'node:timers/promises';
import { Mutex, withTimeout } from 'async-mutex';
import Sqlite, { type Database as Handle, type Statement } from 'better-sqlite3';
import { LRUCache } from 'lru-cache';
import {
  DatabaseFault,
  LOCK_WAIT_SECONDS,
  TRANSACTION_DEADLINE_MS,
  type Connections,
  type FaultKind,
  type Transaction,
} from './connections.js';
import { sql, type Sql } from './sql.js';
import { prepareHandle } from './sqlite-handle.js';

const LONGEST_PAUSE_MS = 8;

/**
 * Tries again while another process holds the write lock, for as long as MySQL waits for a row.
 * SQLite's own wait would block the thread.
 */
export async function whenUnlocked<T>(begin: () => Promise<T>, sinceMs: number): Promise<T> {
  for (let pauseMs = 1; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
    try {
      return await begin();
    } catch (error) {
      const isLocked = refusalOf(error instanceof DatabaseFault ? error.cause : error) === 'locked';
      if (!isLocked || performance.now() > sinceMs + LOCK_WAIT_SECONDS * 1000) throw error;
    }
    await sleep(pauseMs);
  }
}

/** One writer at a time, and a second handle so that reads never see uncommitted rows. */
export class SqliteConnections implements Connections {
  /** This process's writers queue here. */
  readonly writeTurn = withTimeout(
    new Mutex(),
    TRANSACTION_DEADLINE_MS,
    new DatabaseFault('locked', 'another transaction is holding the database'),
  );

  private readonly writer: Session;
  private readonly reader: Session;

  constructor(file: string) {
    this.writer = new Session(file, false);
    this.reader = new Session(file, true);
  }

  read<Row>(statement: Sql): Promise<Row[]> {
    return this.reader.run([statement]).then(([rows]) => rows as Row[]);
  }

  transaction<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    const askedMs = performance.now();
    return this.writeTurn.runExclusive(async () => {
      await whenUnlocked(() => this.writer.run([sql`BEGIN IMMEDIATE`]), askedMs);
      try {
        return await work(this.writer);
      } finally {
        if (this.writer.handle.inTransaction) await this.writer.run([sql`ROLLBACK`]);
      }
    });
  }

  close(): Promise<void> {
    return this.writeTurn.runExclusive(() => {
      this.reader.handle.close();
      this.writer.handle.close();
    });
  }
}

class Session implements Transaction {
  readonly handle: Handle;
  private readonly prepared = new LRUCache<string, Statement>({
    maxSize: 200_000,
    sizeCalculation: (_, text) => text.length,
    memoMethod: (text) => this.handle.prepare(text),
  });

  constructor(file: string, readonly: boolean) {
    this.handle = new Sqlite(file, { readonly, timeout: readonly ? LOCK_WAIT_SECONDS * 1000 : 0 });
    prepareHandle(this.handle);
  }

  run(statements: Sql[]): Promise<unknown[][]> {
    try {
      return Promise.resolve(statements.map((statement) => this.execute(statement)));
    } catch (error) {
      return Promise.reject(new DatabaseFault(refusalOf(error) ?? 'unreachable', error));
    }
  }

  async commit(statements: Sql[]): Promise<unknown[][]> {
    const results = await this.run(statements);
    try {
      this.execute(sql`COMMIT`);
    } catch (error) {
      throw new DatabaseFault(refusalOf(error) ?? 'unknown', error);
    }
    return results;
  }

  private execute({ text, values }: Sql): unknown[] {
    const statement = this.prepared.memo(text);
    if (statement.reader) return statement.all(values);
    statement.run(values);
    return [];
  }
}

function refusalOf(error: unknown): FaultKind | undefined {
  const { code = '' } = error as { code?: string };
  if (code.startsWith('SQLITE_BUSY')) return 'locked';
  return code.startsWith('SQLITE_CONSTRAINT') ? 'rejected' : undefined;
}
