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
  /** Differs once the server has restarted, or our tables have been restored. */
  generation: Sql;
  /** A table that is read by key. A scan, which MySQL may prefer, would wait for others' rows. */
  byPrimaryKey(table: string): Sql;
  /** Follows a table's name to make the query use this index. */
  useIndex(names: { mysql: string; sqlite: string }): string;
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

    generation: sql`(SELECT CONCAT(${SERVER_RUN}, ' ', SUM(UNIX_TIMESTAMP(create_time)))
      FROM information_schema.tables
      WHERE table_schema = DATABASE() AND table_name IN ('change_clock', 'num_info'))`,
    byPrimaryKey: (table) => new Sql(`${table} FORCE INDEX (PRIMARY)`),
    useIndex: ({ mysql }) => `FORCE INDEX (${mysql})`,
  },
  sqlite: {
    forUpdate: sql``,
    skipLocked: sql``,
    orUpdate: (...columns) =>
      new Sql(`ON CONFLICT DO UPDATE SET ${columns.map((c) => `${c} = excluded.${c}`).join()}`),
    nowMs: sql`CAST(ROUND(unixepoch('subsec') * 1000) AS INTEGER)`,
    readOnly: sql`0`,
    generation: sql`(SELECT schema_version FROM pragma_schema_version)`,
    byPrimaryKey: (table) => new Sql(table),
    useIndex: ({ sqlite }) => `INDEXED BY ${sqlite}`,
  },
};
