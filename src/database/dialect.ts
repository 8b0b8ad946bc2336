import { sql, Sql } from './sql.js';

/** Where the SQL of the two engines differs. */
export interface Dialect {
  /** Ends a SELECT so that it locks its rows. A SQLite transaction already holds them all. */
  forUpdate: Sql;
  /** Ends an INSERT so that it overwrites these columns of a row that exists. */
  orUpdate(...columns: string[]): Sql;
  /** Follows a table's name to make the query use this index. */
  useIndex(names: { mysql: string; sqlite: string }): string;
}

export const DIALECTS: Record<'mysql' | 'sqlite', Dialect> = {
  mysql: {
    forUpdate: sql`FOR UPDATE`,
    orUpdate: (...columns) =>
      new Sql(`ON DUPLICATE KEY UPDATE ${columns.map((c) => `${c} = VALUES(${c})`).join()}`),
    useIndex: ({ mysql }) => `FORCE INDEX (${mysql})`,
  },
  sqlite: {
    forUpdate: sql``,
    orUpdate: (...columns) =>
      new Sql(`ON CONFLICT DO UPDATE SET ${columns.map((c) => `${c} = excluded.${c}`).join()}`),
    useIndex: ({ sqlite }) => `INDEXED BY ${sqlite}`,
  },
};
