import type { DataSource, QueryRunner } from 'typeorm';
import { sql, Sql, type Integer } from './sql.js';

/** Where the SQL of the two engines differs. */
export interface Dialect {
  /** Ends a SELECT so that it locks its rows. A SQLite transaction already holds them all. */
  forUpdate: Sql;
  /** The same, but it leaves out the rows that others have locked. */
  skipLocked: Sql;
  /** The same, but it only keeps others from changing them. */
  forShare: Sql;
  /** Ends an INSERT so that it overwrites these columns of a row that exists. */
  orUpdate(...columns: string[]): Sql;
  /** The database's own time, in ms since 1970, whatever its time zone. */
  nowMs: Sql;
  readOnly: Sql;
  /** Differs once the server has restarted, or one of these tables has been restored. */
  generation(tables: string[]): Sql;
  /**
   * A table, read by this index, or with `false` by SQLite's row id. A scan, which MySQL may prefer,
   * would wait for others' rows.
   */
  indexed(table: string, index: { mysql: string; sqlite?: string | false }): Sql;
  /** Selects `<name>_high` and `<name>_low`, which `sumIn` puts together. */
  exactSum(column: Sql, name: string): Sql;
  /** Rounds towards zero. */
  quotient(dividend: Sql, divisor: number): Sql;
  /** Inserts rows whose first column is what `select` gives, once for them all. */
  insertAfter(into: Sql, select: Sql, rows: Sql[]): Sql[];
}

/** A number for a MySQL server, which its copies and replicas do not share. */
export const SERVER = sql`CAST(CRC32(CONCAT_WS(' ', @@server_id, @@hostname, @@port, @@datadir /*!80000 , @@server_uuid */)) AS SIGNED)`;
/** Changes with a restart too: the high bits of UUID_SHORT() are the time of the server's start. */
export const SERVER_RUN = sql`CONCAT(${SERVER}, ' ', UUID_SHORT() >> 24)`;

export const DIALECTS: Record<'mysql' | 'sqlite', Dialect> = {
  mysql: {
    forUpdate: sql`FOR UPDATE`,
    skipLocked: sql`FOR UPDATE SKIP LOCKED`,
    forShare: sql`LOCK IN SHARE MODE`,
    orUpdate: (...columns) =>
      new Sql(`ON DUPLICATE KEY UPDATE ${columns.map((c) => `${c} = VALUES(${c})`).join()}`),
    nowMs: sql`(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)`,
    readOnly: sql`@@read_only`,

    generation: (tables) => sql`(SELECT CONCAT(${SERVER_RUN}, ' ', SUM(UNIX_TIMESTAMP(create_time)))
      FROM information_schema.tables
      WHERE table_schema = DATABASE() AND table_name IN (${tables}))`,
    indexed: (table, { mysql }) => new Sql(`${table} FORCE INDEX (${mysql})`),
    exactSum: (column, name) => new Sql(`0 AS ${name}_high, SUM(${column.text}) AS ${name}_low`),
    quotient: (dividend, divisor) => sql`${dividend} DIV ${divisor}`,
    insertAfter: (into, select, rows) => [
      sql`SELECT (${select}) INTO @first`,
      sql`INSERT INTO ${into} VALUES ${rows.map((row) => sql`(@first, ${row})`)}`,
    ],
  },
  sqlite: {
    forUpdate: sql``,
    skipLocked: sql``,
    forShare: sql``,
    orUpdate: (...columns) =>
      new Sql(`ON CONFLICT DO UPDATE SET ${columns.map((c) => `${c} = excluded.${c}`).join()}`),
    nowMs: sql`CAST(ROUND(unixepoch('subsec') * 1000) AS INTEGER)`,
    readOnly: sql`0`,
    generation: () => sql`(SELECT schema_version FROM pragma_schema_version)`,
    indexed: (table, { sqlite }) =>
      new Sql(
        sqlite
          ? `${table} INDEXED BY ${sqlite}`
          : `${table} ${sqlite === false ? 'NOT INDEXED' : ''}`,
      ),
    // It has no number wider than 64 bits.
    exactSum: ({ text }, name) =>
      new Sql(`SUM(${text} >> 32) AS ${name}_high, SUM(${text} & 4294967295) AS ${name}_low`),
    quotient: (dividend, divisor) => sql`${dividend} / ${BigInt(divisor)}`,
    insertAfter: (into, select, rows) => [
      sql`INSERT INTO ${into} SELECT (${select}), * FROM (VALUES ${rows.map((row) => sql`(${row})`)})`,
    ],
  },
};

/** What `exactSum` selected under this name. */
export function sumIn(row: object | undefined, name: string): bigint {
  const part = (half: string) =>
    BigInt((Reflect.get(row ?? {}, `${name}_${half}`) as Integer | null) ?? 0);
  return (part('high') << 32n) + part('low');
}

/** For SQL that TypeORM runs, such as a migration's. A runner has its `driver` in every version. */
export const byEngine = <Mysql, Sqlite>(
  runner: QueryRunner,
  each: { mysql: Mysql; sqlite: Sqlite },
) =>
  (runner as unknown as DataSource).driver.options.type === 'better-sqlite3'
    ? each.sqlite
    : each.mysql;
