import type { DataSource, QueryRunner } from 'typeorm';
import { sql, Sql } from './sql.js';

/** Where the SQL of the two engines differs. */
export interface Dialect {
  /** Ends a SELECT so that it locks its rows. A SQLite transaction already holds them all. */
  forUpdate: Sql;
  /** The same, but it leaves out the rows that others have locked. */
  skipLocked: Sql;
  /** Ends an INSERT so that it overwrites these columns of a row that exists. */
  orUpdate(...columns: string[]): Sql;
  /** The database's own time, in ms since 1970, whatever its time zone. */
  nowMs: Sql;
  readOnly: Sql;
  /** Differs once the server has restarted, or one of these tables has been restored. */
  generation(tables: string[]): Sql;
  /** A table, read by this index. A scan, which MySQL may prefer, would wait for others' rows. */
  indexed(table: string, index: { mysql: string; sqlite?: string }): Sql;
  /** Selects `high` and `low`, where the column's exact sum is high * 2^32 + low. */
  exactSum(column: Sql): Sql;
}

/** A number for a MySQL server, which its copies and replicas do not share. */
export const SERVER = sql`CAST(CRC32(CONCAT_WS(' ', @@server_id, @@hostname, @@port, @@datadir /*!80000 , @@server_uuid */)) AS SIGNED)`;
/** Changes with a restart too: the high bits of UUID_SHORT() are the time of the server's start. */
export const SERVER_RUN = sql`CONCAT(${SERVER}, ' ', UUID_SHORT() >> 24)`;

export const DIALECTS: Record<'mysql' | 'sqlite', Dialect> = {
  mysql: {
    forUpdate: sql`FOR UPDATE`,
    skipLocked: sql`FOR UPDATE SKIP LOCKED`,
    orUpdate: (...columns) =>
      new Sql(`ON DUPLICATE KEY UPDATE ${columns.map((c) => `${c} = VALUES(${c})`).join()}`),
    nowMs: sql`(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)`,
    readOnly: sql`@@read_only`,

    generation: (tables) => sql`(SELECT CONCAT(${SERVER_RUN}, ' ', SUM(UNIX_TIMESTAMP(create_time)))
      FROM information_schema.tables
      WHERE table_schema = DATABASE() AND table_name IN (${tables}))`,
    indexed: (table, { mysql }) => new Sql(`${table} FORCE INDEX (${mysql})`),
    exactSum: (column) => sql`0 AS high, SUM(${column}) AS low`,
  },
  sqlite: {
    forUpdate: sql``,
    skipLocked: sql``,
    orUpdate: (...columns) =>
      new Sql(`ON CONFLICT DO UPDATE SET ${columns.map((c) => `${c} = excluded.${c}`).join()}`),
    nowMs: sql`CAST(ROUND(unixepoch('subsec') * 1000) AS INTEGER)`,
    readOnly: sql`0`,
    generation: () => sql`(SELECT schema_version FROM pragma_schema_version)`,
    indexed: (table, { sqlite }) => new Sql(sqlite ? `${table} INDEXED BY ${sqlite}` : table),
    // It has no number wider than 64 bits.
    exactSum: (column) => sql`SUM(${column} >> 32) AS high, SUM(${column} & 4294967295) AS low`,
  },
};

/** For SQL that TypeORM runs, such as a migration's. A runner has its `driver` in every version. */
export const byEngine = <Mysql, Sqlite>(
  runner: QueryRunner,
  each: { mysql: Mysql; sqlite: Sqlite },
) =>
  (runner as unknown as DataSource).driver.options.type === 'better-sqlite3'
    ? each.sqlite
    : each.mysql;
