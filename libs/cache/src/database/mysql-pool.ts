import mysql, { type Pool, type PoolConnection, type PoolOptions } from 'mysql2';
import type { MysqlLocation } from '../common/index.js';
import { READ_DEADLINE_MS } from './connections.js';
import { sever, socketNamed } from './mysql2-internals.js';
import type { Primary } from './primary.js';

export function poolOptions(location: MysqlLocation) {
  const { engine: _, tls, ...server } = location;
  return {
    ...server,
    ...(tls && { ssl: { ...tls }, stream: socketNamed(location) }),
    charset: 'utf8mb4_general_ci',
    connectTimeout: READ_DEADLINE_MS,
    queueLimit: 1000,
    trace: false,
  } satisfies PoolOptions;
}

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
       completion_type = 0,
       innodb_lock_wait_timeout = ${lockWaitSeconds}, lock_wait_timeout = ${lockWaitSeconds}
       /*M!110602 , innodb_snapshot_isolation = OFF */`,
    `SET SESSION TRANSACTION ISOLATION LEVEL ${isolation}`,
  ];
  // A frozen instance must not keep its locks by leaving a packet half sent, or an answer unread.
  // MariaDB would make a join of a long IN list, which takes its locks in another order.
  if (deadlineMs) {
    setup.push(`SET net_read_timeout = 3, net_write_timeout = 3, /*!80000 max_execution_time = ${deadlineMs} */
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
