import { atStart, sql, type Database, type Sql } from '../database/index.js';
import { mentioned } from './statements.js';

export interface Schema {
  /** For each table and view, in lower case: all that a write to it can change, itself included. */
  reach: Map<string, Set<string>>;
  migrations: string[];
}

type Catalogue = Record<'tables' | 'cascades' | 'triggers' | 'views', Sql>;

const CATALOGUES: Record<'mysql' | 'sqlite', Catalogue> = {
  mysql: {
    tables: sql`SELECT table_name AS name FROM information_schema.tables WHERE table_schema = DATABASE()`,
    cascades: sql`SELECT referenced_table_name AS name, table_name AS text
      FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE()
      AND NOT (update_rule IN ('RESTRICT', 'NO ACTION') AND delete_rule IN ('RESTRICT', 'NO ACTION'))`,
    triggers: sql`SELECT event_object_table AS name, action_statement AS text
      FROM information_schema.triggers WHERE event_object_schema = DATABASE()`,
    views: sql`SELECT table_name AS name, view_definition AS text
      FROM information_schema.views WHERE table_schema = DATABASE()`,
  },
  sqlite: {
    tables: sql`SELECT name FROM sqlite_master WHERE type IN ('table', 'view')`,
    cascades: sql`SELECT link."table" AS name, child.name AS text
      FROM sqlite_master child, pragma_foreign_key_list(child.name) link WHERE child.type = 'table'
      AND NOT (on_update IN ('RESTRICT', 'NO ACTION') AND on_delete IN ('RESTRICT', 'NO ACTION'))`,
    triggers: sql`SELECT tbl_name AS name, sql AS text FROM sqlite_master WHERE type = 'trigger'`,
    views: sql`SELECT name, sql AS text FROM sqlite_master WHERE type = 'view'`,
  },
};

/** Asks the database, since migrations can add cascades and triggers that no entity declares. */
export async function readSchema({ control, location }: Database): Promise<Schema> {
  const catalogue = CATALOGUES[location.engine];
  const rowsOf = (query: Sql) =>
    atStart(() => control.read<{ name: string; text?: string | null }>(query));
  const tables = (await rowsOf(catalogue.tables)).map(({ name }) => name.toLowerCase());
  const reach = new Map(tables.map((table) => [table, new Set([table])]));

  for (const kind of ['cascades', 'triggers', 'views'] as const) {
    for (const { name, text } of await rowsOf(catalogue[kind])) {
      // A body that is hidden from this user, or that calls a procedure, may touch any table.
      for (const other of !text || /\bcall\b/i.test(text) ? tables : mentioned(text, tables)) {
        reach.get(name.toLowerCase())?.add(other);
        if (kind === 'views') reach.get(other)?.add(name.toLowerCase());
      }
    }
  }
  // A set's iterator also visits what is added meanwhile.
  for (const reached of reach.values()) {
    for (const table of reached) for (const next of reach.get(table) ?? []) reached.add(next);
  }
  const migrations = await rowsOf(sql`SELECT name FROM numinfo_migrations ORDER BY id`);
  return { reach, migrations: migrations.map(({ name }) => name) };
}
