import mysql, { type Pool, type PoolOptions } from 'mysql2';
import type { Primary } from './primary.js';

export interface SessionOptions {
  isolation: 'READ COMMITTED' | 'REPEATABLE READ';
  lockWaitSeconds: number;
  /** The server ends a statement that takes longer: on MySQL, only a SELECT. */
  deadlineMs?: number;
  primary: Primary;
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
  const stream: unknown = primary.stream ?? options.stream;
  const pool = mysql.createPool({ ...options, stream });
  primary.manage(pool, setup);
  return pool;
}
