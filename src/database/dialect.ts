import { sql, Sql } from './sql.js';

/** Where the SQL of the two engines differs. */
export interface Dialect {
  /** Ends a SELECT so that it locks its rows. A SQLite transaction already holds them all. */
  forUpdate: Sql;
  /** Ends an INSERT so that it overwrites these columns of a row that exists. */
  orUpdate(...columns: string[]): Sql;
  /** The database's own time, in ms since 1970, whatever its time zone. */
  nowMs: Sql;
  /** Follows a table's name to make the query use this index. */
  useIndex(names: { mysql: string; sqlite: string }): string;
}

export const DIALECTS: Record<'mysql' | 'sqlite', Dialect> = {
  mysql: {
    forUpdate: sql`FOR UPDATE`,
    orUpdate: (...columns) =>
      new Sql(`ON DUPLICATE KEY UPDATE ${columns.map((c) => `${c} = VALUES(${c})`).join()}`),
    nowMs: sql`(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)`,
    useIndex: ({ mysql }) => `FORCE INDEX (${mysql})`,
  },
  sqlite: {
    forUpdate: sql``,
    orUpdate: (...columns) =>
      new Sql(`ON CONFLICT DO UPDATE SET ${columns.map((c) => `${c} = excluded.${c}`).join()}`),
    nowMs: sql`CAST(ROUND(unixepoch('subsec') * 1000) AS INTEGER)`,
    useIndex: ({ sqlite }) => `INDEXED BY ${sqlite}`,
  },
};
