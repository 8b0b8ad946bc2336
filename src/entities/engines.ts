import type { MutexInterface } from 'async-mutex';
import type { Database as Handle } from 'better-sqlite3';
import type { ResultSetHeader } from 'mysql2';
import { Problem } from '../common/index.js';
import {
  ALLOW_IDLING,
  isReadOnlyRefusal,
  LIMIT_IDLING,
  whenUnlocked,
  type Sql,
} from '../database/index.js';
import { checkNotWaitingForSelf } from './scopes.js';

/** TypeORM's own `query`, with nothing in between. */
export type Send = (text: string, values?: unknown[]) => Promise<unknown>;

/** How one query runner's outermost transaction begins and ends. */
export interface Engine {
  begin(): Promise<void>;
  /** A failed statement may have taken the whole transaction with it. */
  isOpen(): Promise<boolean>;
  /** Before a lock that other writers wait for, so that a frozen instance soon loses it. */
  limitIdling(): Promise<void>;
  commit(logEntry: Sql[]): Promise<void>;
  rollBack(): Promise<void>;
}

const SERVER_STATUS_IN_TRANS = 1;

const notApplied = (reason: string, cause: unknown) =>
  new Problem('not_applied', `${reason}; nothing was changed.`, {}, { cause });

export class MysqlEngine implements Engine {
  private limited = false;

  constructor(private readonly send: Send) {}

  async begin(): Promise<void> {
    await this.send('START TRANSACTION');
  }

  async isOpen(): Promise<boolean> {
    const reply = (await this.send('DO 0').catch(() => undefined)) as ResultSetHeader | undefined;
    return ((reply?.serverStatus ?? 0) & SERVER_STATUS_IN_TRANS) !== 0;
  }

  async limitIdling(): Promise<void> {
    if (this.limited) return;
    this.limited = true;
    await this.send(LIMIT_IDLING.text);
  }

  async commit(logEntry: Sql[]): Promise<void> {
    try {
      if (logEntry.length > 0) await this.limitIdling();
      for (const { text, values } of logEntry) await this.send(text, values);
    } catch (error) {
      throw notApplied('The change could not be logged', error);
    }
    try {
      await this.send('COMMIT');
      await this.allowIdling();
    } catch (cause) {
      const detail = 'The database did not confirm the commit, which may or may not have happened.';
      throw new Problem('outcome_unknown', detail, {}, { cause });
    }
  }

  async rollBack(): Promise<void> {
    await this.send('ROLLBACK');
    await this.allowIdling();
  }

  /** A lost connection says nothing of the transaction before it. A demoted server does. */
  private async allowIdling(): Promise<void> {
    if (!this.limited) return;
    this.limited = false;
    await this.send(ALLOW_IDLING.text).catch((error: unknown) => {
      if (isReadOnlyRefusal(error)) throw error;
    });
  }
}

/** What all the query runners of one SQLite data source share. */
export interface SqliteHandles {
  writer: Handle;
  reader: Handle;
  writeTurn: MutexInterface;
}

export class SqliteEngine implements Engine {
  private endTurn?: () => void;

  constructor(
    private readonly send: Send,
    private readonly handles: SqliteHandles,
  ) {}

  /** Outside its own transaction a runner must not see the writer's uncommitted rows. */
  get handle(): Handle {
    return this.endTurn ? this.handles.writer : this.handles.reader;
  }

  async begin(): Promise<void> {
    checkNotWaitingForSelf();
    try {
      const askedMs = performance.now();
      this.endTurn = await this.handles.writeTurn.acquire();
      await whenUnlocked(() => this.send('BEGIN IMMEDIATE'), askedMs);
    } catch (error) {
      this.leave();
      const reason =
        "Another transaction is holding the SQLite database (if it is the caller's own, write through its manager)";
      throw notApplied(reason, error);
    }
  }

  isOpen(): Promise<boolean> {
    return Promise.resolve(this.handle.inTransaction);
  }

  /** SQLite has no server that could take a lock back. */
  limitIdling(): Promise<void> {
    return Promise.resolve();
  }

  async commit(logEntry: Sql[]): Promise<void> {
    for (const { text, values } of logEntry) await this.send(text, values);
    await this.send('COMMIT');
    this.leave();
  }

  async rollBack(): Promise<void> {
    try {
      if (this.handle.inTransaction) await this.send('ROLLBACK');
    } finally {
      this.leave();
    }
  }

  private leave(): void {
    this.endTurn?.();
    this.endTurn = undefined;
  }
}
