import { sql, type Sql } from './sql.js';

/** What the database says of its tables. A flag is 0 or 1. */
export interface Catalogue {
  /** `isSound`: it is a view, or a table whose changes commit and roll back with a transaction. */
  tables: { owner: string; isSound: number }[];
  /**
   * `type` is `integer`, `uuid`, the collation of a string, or empty for all else. `isFilled`: it
   * gets a value if an insert gives none. `isDerived`: any write to its row may set it.
   * `isCounter`: it is an automatic id, which may not be what the insert gives.
   */
  columns: {
    owner: string;
    name: string;
    type: string;
    isFilled: number;
    isDerived: number;
    isCounter: number;
  }[];
  /** One row for each column of an index, in order. An expression has no name. */
  indexes: { owner: string; label: string; name: string | null; isUnique: number }[];
  foreignKeys: {
    owner: string;
    name: string;
    parent: string;
    referenced: string | null;
    cascades: number;
  }[];
  /** A body may be hidden from this user. */
  triggers: { owner: string; body: string | null }[];
  views: { owner: string; body: string | null }[];
  functions: { name: string }[];
}

export type Reader = <Row>(statement: Sql) => Promise<Row[]>;

const CASCADES = sql`NOT (on_update IN ('RESTRICT', 'NO ACTION') AND on_delete IN ('RESTRICT', 'NO ACTION'))`;
const STORED = sql`(SELECT name, sql FROM sqlite_master WHERE type = 'table' AND rootpage > 0)`;

export const CATALOGUES: Record<'mysql' | 'sqlite', Record<keyof Catalogue, Sql>> = {
  mysql: {
    tables: sql`SELECT table_name AS owner, COALESCE(engine, 'InnoDB') = 'InnoDB' AS isSound
      FROM information_schema.tables WHERE table_schema = DATABASE()`,
    columns: sql`SELECT table_name AS owner, column_name AS name,
      CASE WHEN data_type IN ('tinyint', 'smallint', 'mediumint', 'int', 'bigint') THEN 'integer'
        WHEN data_type IN ('char', 'varchar') THEN collation_name
        WHEN data_type = 'uuid' THEN 'uuid' ELSE '' END AS type,
      is_nullable = 'NO' OR (column_default IS NOT NULL /*M! AND column_default <> 'NULL' */)
        AS isFilled,
      LOWER(extra) REGEXP 'on update|(virtual|stored) generated' AS isDerived,
      LOWER(extra) REGEXP 'auto_increment' AS isCounter
      FROM information_schema.columns WHERE table_schema = DATABASE()`,
    indexes: sql`SELECT table_name AS owner, index_name AS label, column_name AS name,
      non_unique = 0 AS isUnique
      FROM information_schema.statistics WHERE table_schema = DATABASE() ORDER BY seq_in_index`,
    foreignKeys: sql`SELECT table_name AS owner, column_name AS name, referenced_table_name AS parent,
      referenced_column_name AS referenced, ${CASCADES} AS cascades
      FROM information_schema.key_column_usage JOIN (
        SELECT table_name, constraint_name, update_rule AS on_update, delete_rule AS on_delete
        FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE()
      ) rules USING (table_name, constraint_name)
      WHERE table_schema = DATABASE() AND referenced_table_name IS NOT NULL`,
    triggers: sql`SELECT event_object_table AS owner, action_statement AS body
      FROM information_schema.triggers WHERE event_object_schema = DATABASE()`,
    views: sql`SELECT table_name AS owner, view_definition AS body
      FROM information_schema.views WHERE table_schema = DATABASE()`,
    functions: sql`SELECT routine_name AS name FROM information_schema.routines
      WHERE routine_schema = DATABASE() AND routine_type = 'FUNCTION'`,
  },
  sqlite: {
    tables: sql`SELECT name AS owner, type = 'view' OR rootpage > 0 AS isSound
      FROM sqlite_master WHERE type IN ('table', 'view')`,
    // Only the table's text tells of a collation.
    columns: sql`SELECT t.name AS owner, c.name,
      CASE WHEN c.type LIKE '%int%' THEN 'integer'
        WHEN (c.type LIKE '%char%' OR c.type LIKE '%text%') AND t.sql NOT LIKE '%collate%'
        THEN 'sqlite_bin' ELSE '' END AS type,
      c."notnull" OR COALESCE(UPPER(c.dflt_value), 'NULL') NOT IN ('NULL', '(NULL)') AS isFilled,
      c.hidden > 0 AS isDerived,
      c.pk = 1 AND c.type LIKE 'integer'
        AND (SELECT MAX(pk) FROM pragma_table_info(t.name)) = 1 AS isCounter
      FROM ${STORED} t, pragma_table_xinfo(t.name) c`,
    indexes: sql`SELECT t.name AS owner, 'PRIMARY' AS label, c.name, 1 AS isUnique, c.pk AS place
      FROM ${STORED} t, pragma_table_info(t.name) c WHERE c.pk > 0
      UNION ALL SELECT t.name, i.name, c.name, i."unique" AND NOT i.partial, c.seqno
      FROM ${STORED} t, pragma_index_list(t.name) i, pragma_index_info(i.name) c ORDER BY place`,
    foreignKeys: sql`SELECT t.name AS owner, k."from" AS name, k."table" AS parent,
      k."to" AS referenced, ${CASCADES} AS cascades FROM ${STORED} t, pragma_foreign_key_list(t.name) k`,
    // ON CONFLICT REPLACE deletes rows that no statement names, as a trigger would.
    triggers: sql`SELECT tbl_name AS owner, sql AS body FROM sqlite_master WHERE type = 'trigger'
      UNION ALL SELECT name, name FROM ${STORED} WHERE sql LIKE '%conflict%replace%'`,
    views: sql`SELECT name AS owner, sql AS body FROM sqlite_master WHERE type = 'view'`,
    functions: sql`SELECT '' AS name WHERE 0`,
  },
};

const GRANT = /^(GRANT|REVOKE) (.+?) ON (?:\*|`((?:[^`]|``)+)`)\.(?:\*|`(.+)`) (?:TO|FROM) /;

/** MySQL shows a table's triggers only to a user with the TRIGGER privilege on it. */
export async function triggerVisibility(read: Reader): Promise<(table: string) => boolean> {
  const texts = async (query: Sql) =>
    (await read<object>(query)).map((row) => String(Object.values(row)[0]));
  // MariaDB lists them to any user who may change the table.
  if ((await texts(sql`SELECT VERSION()`)).join().includes('MariaDB')) return () => true;
  const isOurs = (pattern: string) =>
    sql`SELECT 1 FROM DUAL WHERE DATABASE() LIKE ${pattern.replaceAll('``', '`')}`;

  const held = { server: false, revoked: false, databases: [] as boolean[], tables: new Set() };
  // Unlike information_schema, this includes what the user has through roles.
  for (const line of await texts(sql`SHOW GRANTS`)) {
    const [, verb, privileges = '', pattern, table] = GRANT.exec(line) ?? [];
    if (!verb || (pattern && (await read(isOurs(pattern))).length === 0)) continue;
    const named = privileges.split(', ').some((each) => /^(TRIGGER|ALL PRIVILEGES)$/.test(each));
    if (verb === 'REVOKE') held.revoked ||= named;
    else if (!pattern) held.server ||= named;
    else if (!table) held.databases.push(named);
    else if (named) held.tables.add(table);
  }
  // Of several patterns that match the database, MySQL goes by only one.
  const onDatabase = held.databases.length > 0 && held.databases.every(Boolean);
  return (table) => held.tables.has(table) || onDatabase || (held.server && !held.revoked);
}
