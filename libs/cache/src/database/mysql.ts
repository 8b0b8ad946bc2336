import mysql, { type Pool, type PoolConnection } from 'mysql2';
import { withDeadline, type MysqlLocation } from '../common/index.js';
import {
  LOAD_DEADLINE_MS,
  LOCK_WAIT_SECONDS,
  READ_DEADLINE_MS,
  TRANSACTION_DEADLINE_MS,
  within,
  type Connections,
  type Results,
  type Transaction,
} from './connections.js';
import { DatabaseFault } from './faults.js';
import { poolOptions } from './mysql-connection.js';
import { createPool } from './mysql-pool.js';
import { MysqlTransaction, type Progress } from './mysql-transaction.js';
import { discard } from './mysql2-internals.js';
import type { Primary } from './primary.js';
import { sql, type Sql } from './sql.js';

export class MysqlConnections implements Connections {
  private readonly pool: Pool;

  constructor(location: MysqlLocation, primary: Primary, connectionLimit: number) {
    const options = { connectionLimit, multipleStatements: true, supportBigNumbers: true };
    const all = { ...poolOptions(location), ...options };
    this.pool = createPool(all, {
      isolation: 'READ COMMITTED',
      lockWaitSeconds: LOCK_WAIT_SECONDS,
      deadlineMs: LOAD_DEADLINE_MS,
      primary,
    });
  }

  read<Row>(statement: Sql): Promise<Row[]> {
    return this.checkOut(READ_DEADLINE_MS, (session) => session.read(statement));
  }

  transaction<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    return this.checkOut(TRANSACTION_DEADLINE_MS, (session) =>
      within(session.transaction, work, () => session.abandon()),
    );
  }

  /** A long read. Closing its connection would not stop it, so `control` kills it at an abort. */
  scan<Row>(statement: Sql, signal: AbortSignal, control: Connections): Promise<Row[]> {
    return this.checkOut(LOAD_DEADLINE_MS, async (session) => {
      let killed;
      const kill = () => {
        killed = control.read(sql`KILL QUERY ${session.id}`).catch(() => session.abandon());
      };
      if (signal.aborted) throw new DatabaseFault('unreachable', signal.reason);
      signal.addEventListener('abort', kill);
      try {
        return await session.read<Row>(statement);
      } finally {
        signal.removeEventListener('abort', kill);
        // Or it could hit the connection's next statement.
        await Promise.resolve(killed);
      }
    });
  }

  async close(): Promise<void> {
    const ended = this.pool.promise().end();
    await withDeadline(ended, READ_DEADLINE_MS, () => new Error()).catch(() => undefined);
  }

  private checkOut<T>(deadlineMs: number, use: (session: Session) => Promise<T>): Promise<T> {
    const session = new Session();
    const used = session
      .open(this.pool)
      .then(() => use(session))
      .finally(() => session.release());
    return withDeadline(used, deadlineMs, () => session.abandon());
  }
}

/** One use of a pooled connection. */
class Session {
  readonly transaction = new MysqlTransaction((script, progress) => this.send(script, progress));
  private connection?: PoolConnection;
  private isAbandoned = false;

  get id(): number {
    return this.connection?.threadId ?? 0;
  }

  open(pool: Pool): Promise<void> {
    return new Promise((resolve, reject) => {
      pool.getConnection((error, connection) => {
        this.connection = connection;
        if (error) reject(new DatabaseFault('unreachable', error));
        else resolve();
      });
    });
  }

  read<Row>(statement: Sql): Promise<Row[]> {
    return this.send([statement], { sent: 0, answered: 0 }).then(
      ([rows]) => rows as Row[],
      (error: unknown) => Promise.reject(new DatabaseFault('unreachable', error)),
    );
  }

  abandon(): DatabaseFault {
    this.isAbandoned = true;
    if (this.connection) discard(this.connection);
    this.connection = undefined;
    const kind = this.transaction.isInDoubt ? 'unknown' : 'unreachable';
    return new DatabaseFault(kind, 'the database did not answer in time');
  }

  release(): void {
    this.connection?.release();
  }

  /** In one round trip. */
  private send(statements: Sql[], progress: Progress): Promise<Results> {
    const { connection } = this;
    return new Promise((resolve, reject) => {
      if (!connection || this.isAbandoned) throw new Error('late');
      const script = statements.map(({ text, values }) => mysql.format(text, values)).join(';');
      progress.sent = statements.length;
      const query = connection.query(script, (error, results) => {
        if (error) reject(error);
        else resolve((statements.length === 1 ? [results] : results) as Results);
      });
      // Once for each statement, whether it gives rows or not.
      query.on('fields', () => progress.answered++);
    });
  }
}
