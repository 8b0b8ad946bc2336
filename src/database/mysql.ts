import mysql, { type Pool, type PoolConnection, type PoolOptions, type QueryError } from 'mysql2';
import { withDeadline } from '../common/index.js';
import type { MysqlLocation } from '../config/index.js';
import {
  DatabaseFault,
  LOAD_DEADLINE_MS,
  LOCK_WAIT_SECONDS,
  READ_DEADLINE_MS,
  TRANSACTION_DEADLINE_MS,
  type Connections,
  type FaultKind,
  type Results,
  type Transaction,
} from './connections.js';
import { poolOptions } from './pool-options.js';
import { READ_ONLY, sever, type Primary } from './primary.js';
import { sql, type Sql } from './sql.js';

// The server drops a session that idles in a transaction, or a frozen instance would keep its locks.
// Both statements fail on a read-only server, which would let a privileged user write.
export const LIMIT_IDLING = sql`SET wait_timeout = IF(@@read_only, NULL, 3)`;
export const ALLOW_IDLING = sql`SET wait_timeout = IF(@@read_only, NULL, @@global.wait_timeout)`;
const ER_WRONG_VALUE_FOR_VAR = 1231;
export const isReadOnlyRefusal = (error: unknown) =>
  (error as QueryError).errno === ER_WRONG_VALUE_FOR_VAR;

const BEGIN = [LIMIT_IDLING, sql`START TRANSACTION`];
const COMMIT = sql`COMMIT`;
const ROLLBACK = [sql`ROLLBACK`, ALLOW_IDLING];

export interface SessionOptions {
  isolation: 'READ COMMITTED' | 'REPEATABLE READ';
  lockWaitSeconds: number;
  /** The server ends a statement that takes longer: on MySQL, only a SELECT. */
  deadlineMs?: number;
  /** Absent where any server will do, as for a copy's source. */
  primary?: Primary;
}

/** A pool whose sessions behave the same whatever the server's defaults are. */
export function createPool(
  options: PoolOptions,
  { isolation, lockWaitSeconds, deadlineMs, primary }: SessionOptions,
): Pool {
  const setup = [
    // Values are escaped with backslashes, so NO_BACKSLASH_ESCAPES must be off. MariaDB's snapshot
    // isolation would refuse to advance a clock that has moved since the transaction's first read.
    `SET NAMES utf8mb4, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', autocommit = 1,
       completion_type = 0, net_read_timeout = 3, net_write_timeout = 3,
       innodb_lock_wait_timeout = ${lockWaitSeconds}, lock_wait_timeout = ${lockWaitSeconds}
       /*M!110602 , innodb_snapshot_isolation = OFF */`,
    `SET SESSION TRANSACTION ISOLATION LEVEL ${isolation}`,
  ];
  // MariaDB would make a join of a long IN list, which takes its locks in another order.
  if (deadlineMs) {
    setup.push(`SET /*!80000 max_execution_time = ${deadlineMs} */
      /*M! max_statement_time = ${deadlineMs / 1000}, in_predicate_conversion_threshold = 0 */`);
  }
  return mysql.createPool(options).on('connection', (connection: PoolConnection) => {
    for (const statement of setup) {
      connection.query(statement, (error) => {
        if (error) sever(connection, error);
      });
    }
    primary?.admit(connection);
  });
}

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
    return this.session(READ_DEADLINE_MS, async (session) => {
      const [rows] = await session.send([statement]);
      return rows as Row[];
    });
  }

  transaction<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    return this.session(TRANSACTION_DEADLINE_MS, async (session) => {
      try {
        return await work(session);
      } finally {
        await session.rollBackIfOpen();
      }
    });
  }

  /** A long read. Closing its connection would not stop it, so `control` kills it at an abort. */
  scan<Row>(statement: Sql, signal: AbortSignal, control: Connections): Promise<Row[]> {
    return this.session(LOAD_DEADLINE_MS, async (session) => {
      let killed;
      const kill = () => {
        killed = control.read(sql`KILL QUERY ${session.id}`).catch(() => session.abandon());
      };
      if (signal.aborted) throw new DatabaseFault('unreachable', signal.reason);
      signal.addEventListener('abort', kill);
      try {
        return (await session.send([statement]))[0] as Row[];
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

  private session<T>(deadlineMs: number, use: (session: Session) => Promise<T>): Promise<T> {
    const session = new Session();
    const used = session
      .open(this.pool)
      .then(() => use(session))
      .finally(() => {
        session.release();
      });
    return withDeadline(used, deadlineMs, () => session.abandon());
  }
}

class Session implements Transaction {
  private connection?: PoolConnection;
  private state: 'idle' | 'open' | 'committing' | 'abandoned' = 'idle';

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

  run(statements: Sql[]): Promise<Results> {
    return this.advance('open', statements);
  }

  async commit(statements: Sql[]): Promise<Results> {
    const results = await this.advance('committing', [...statements, COMMIT, ALLOW_IDLING]);
    this.state = 'idle';
    return results;
  }

  async rollBackIfOpen(): Promise<void> {
    if (this.state === 'idle') return;
    await this.send(ROLLBACK).catch(() => this.abandon());
  }

  send(statements: Sql[]): Promise<Results> {
    const { connection } = this;
    return new Promise((resolve, reject) => {
      if (!connection || this.state === 'abandoned') throw new DatabaseFault('unreachable', 'late');
      const script = statements.map(({ text, values }) => mysql.format(text, values)).join(';');
      let answered = 0;
      const query = connection.query(script, (error, results) => {
        if (error) reject(this.fault(error, answered > statements.indexOf(COMMIT)));
        else resolve((statements.length === 1 ? [results] : results) as Results);
      });
      // Once for each statement, whether it gives rows or not.
      query.on('fields', () => answered++);
    });
  }

  abandon(): DatabaseFault {
    const kind = this.state === 'committing' ? 'unknown' : 'unreachable';
    this.state = 'abandoned';
    if (this.connection) {
      sever(this.connection, new Error('the connection was given up'));
      this.connection.destroy();
    }
    this.connection = undefined;
    return new DatabaseFault(kind, 'the database did not answer in time');
  }

  release(): void {
    this.connection?.release();
  }

  private async advance(state: 'open' | 'committing', statements: Sql[]): Promise<Results> {
    const opening = this.state === 'idle' ? BEGIN : [];
    if (this.state !== 'abandoned') this.state = state;
    return (await this.send([...opening, ...statements])).slice(opening.length);
  }

  private fault(error: QueryError, isPastCommit: boolean): DatabaseFault {
    const refusal = this.state === 'committing' && isPastCommit ? undefined : refusalOf(error);
    if (refusal && this.state === 'committing') this.state = 'open';
    const silence = this.state === 'committing' ? 'unknown' : 'unreachable';
    return new DatabaseFault(refusal ?? silence, isReadOnlyRefusal(error) ? READ_ONLY : error);
  }
}

const ER_LOCK_WAIT_TIMEOUT = 1205;
const CONFLICTS = [1062, 1213]; // duplicate key, deadlock
/** Read-only, full, out of quota, or unable to log: no other write would fare better. */
const UNWRITABLE = [1114, 1226, ER_WRONG_VALUE_FOR_VAR, 1290, 1665, 1792, 1836];

/** Only errors that are known to stop a script before its COMMIT count as sure. */
function refusalOf({ errno = 0, sqlState = '' }: QueryError): FaultKind | undefined {
  if (errno === ER_LOCK_WAIT_TIMEOUT) return 'locked';
  if (CONFLICTS.includes(errno)) return 'conflict';
  if (UNWRITABLE.includes(errno)) return 'unreachable';
  return /^(2[123]|4[25])/.test(sqlState) ? 'rejected' : undefined;
}
