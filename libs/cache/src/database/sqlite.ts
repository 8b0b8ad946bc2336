import { setTimeout as sleep } from 'node:timers/promises';
import { Mutex, withTimeout, type MutexInterface } from 'async-mutex';
import type { Database as Handle, Options, Statement } from 'better-sqlite3';
import { LRUCache } from 'lru-cache';
import {
  LOCK_WAIT_SECONDS,
  TRANSACTION_DEADLINE_MS,
  within,
  type Connections,
  type OwnedTransaction,
  type Results,
  type Transaction,
} from './connections.js';
import { DatabaseFault, type FaultKind } from './faults.js';
import { sql, type Sql } from './sql.js';
import { prepareHandle } from './sqlite-handle.js';

const LONGEST_PAUSE_MS = 8;

type Send = (statement: Sql) => unknown;

/** One writer at a time, and a second handle so that reads never see uncommitted rows. */
export class SqliteConnections implements Connections {
  /** This process's writers queue here. */
  readonly writeTurn = withTimeout(
    new Mutex(),
    TRANSACTION_DEADLINE_MS,
    new DatabaseFault('locked', 'another transaction is holding the database'),
  );

  private readonly writer: ReturnType<typeof open>;
  private readonly reader: ReturnType<typeof open>;

  constructor(connect: (options: Options) => Handle) {
    this.writer = open(connect({ timeout: 0 }));
    this.reader = open(connect({ readonly: true, timeout: LOCK_WAIT_SECONDS * 1000 }));
  }

  async read<Row>(statement: Sql): Promise<Row[]> {
    return (await runAll(this.reader.send, [statement]))[0] as Row[];
  }

  async transaction<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    const transaction = new SqliteTransaction(this.writer.send, this.writer.handle, this.writeTurn);
    await transaction.begin();
    return within(transaction, work);
  }

  close(): Promise<void> {
    return this.writeTurn.runExclusive(() => {
      this.reader.handle.close();
      this.writer.handle.close();
    });
  }
}

export class SqliteTransaction implements OwnedTransaction {
  private release?: () => void;

  constructor(
    private readonly send: Send,
    private readonly writer: Handle,
    private readonly writeTurn: MutexInterface,
  ) {}

  get hasTurn(): boolean {
    return this.release !== undefined;
  }

  async takeTurn(): Promise<void> {
    this.release ??= await this.writeTurn.acquire();
  }

  endTurn(): void {
    this.release?.();
    this.release = undefined;
  }

  /** It tries again while another process holds the lock. SQLite's own wait would block the thread. */
  async begin(): Promise<void> {
    const endMs = performance.now() + LOCK_WAIT_SECONDS * 1000;
    await this.takeTurn();
    for (let pauseMs = 1; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
      try {
        await this.run([sql`BEGIN IMMEDIATE`]);
        return;
      } catch (error) {
        if ((error as DatabaseFault).kind !== 'locked' || performance.now() > endMs) {
          await this.rollBack();
          throw error;
        }
      }
      await sleep(pauseMs);
    }
  }

  run(statements: Sql[]): Promise<Results> {
    return runAll(this.send, statements);
  }

  async commit(statements: Sql[], read?: Sql): Promise<Results> {
    const results = await this.run(statements);
    results.push(...(await runAll(this.send, [sql`COMMIT`], 'unknown')));
    // Its failure, such as a busy database, must not pass for a rollback.
    if (read) results.push(...(await runAll(this.send, [read]).catch(() => [[]])));
    this.endTurn();
    return results;
  }

  async rollBack(): Promise<void> {
    try {
      if (this.hasTurn && this.writer.inTransaction) await this.run([sql`ROLLBACK`]);
    } finally {
      this.endTurn();
    }
  }
}

function open(handle: Handle) {
  prepareHandle(handle);
  const prepared = new LRUCache<string, Statement>({
    maxSize: 200_000,
    sizeCalculation: (_, text) => text.length,
    memoMethod: (text) => handle.prepare(text),
  });
  const send: Send = ({ text, values }) => {
    const statement = prepared.memo(text);
    return statement.reader ? statement.all(values) : statement.run(values);
  };
  return { handle, send };
}

async function runAll(send: Send, statements: Sql[], otherwise: FaultKind = 'unreachable') {
  const results: Results = [];
  try {
    for (const statement of statements) results.push((await send(statement)) as unknown[]);
  } catch (error) {
    const { code = '' } = error as { code?: string };
    if (code.startsWith('SQLITE_BUSY')) throw new DatabaseFault('locked', error);
    throw new DatabaseFault(code.startsWith('SQLITE_CONSTRAINT') ? 'rejected' : otherwise, error);
  }
  return results;
}
