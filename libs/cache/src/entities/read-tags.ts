import type { Tag } from '../change-log/index.js';
import { rowDependenciesOf, type Row } from './row-tags.js';
import type { Schema, Table } from './schema.js';
import * as sql from './sql/index.js';
import * as tags from './tags.js';

/**
 * What the result of a read depends on, with the tables that it was read from. It throws
 * `Untracked` if a write could change the result without naming a tag.
 */
export function dependenciesOf(schema: Schema, statement: sql.Statement, rows?: Row[]) {
  const tokens = tokensOf(statement);
  const tables = tablesOf(schema, tokens);
  // A view hides what is read, and other writers do not name rows.
  if (tables.some(({ definition, writerTags }) => definition ?? writerTags.length > 0)) {
    return { tables, tags: tables.flatMap(allOf) };
  }
  const select = sql.parseSelect(tokens);
  const isByRow = select && rows && rows.length <= sql.MAX_ROWS;
  const finer = isByRow ? rowDependenciesOf(schema, select, rows) : byColumn(tables, tokens);
  return { tables, tags: [...tables.map(tags.bulkTag), ...finer] };
}

/** Every write to the table names one of these. */
export const allOf = (table: Table) => [tags.anyTag(table), ...table.writerTags];

function tokensOf(statement: sql.Statement): sql.Token[] {
  const tokens = sql.tokenize(statement);
  const first = tokens && sql.flatten(tokens).find(({ type }) => type !== 'group');
  if (tokens && sql.is(first, 'select', 'with', 'create')) return tokens;
  throw new sql.Untracked('it ran SQL that the cache cannot read');
}

function tablesOf(schema: Schema, tokens: sql.Token[], seen = new Set<Table>()): Table[] {
  for (const name of sql.sourcesOf(tokens, schema)) {
    const table = schema.find(name);
    if (!table || (table.definition === undefined && !table.isTracked)) {
      throw new sql.Untracked(`it read ${name}, which is not the table of a registered entity`);
    }
    if (seen.has(table)) continue;
    seen.add(table);
    if (table.definition !== undefined)
      tablesOf(schema, tokensOf({ text: table.definition }), seen);
  }
  return [...seen];
}

/** For any statement: which rows there are, and the columns that it names. */
function byColumn(tables: Table[], tokens: sql.Token[]): Tag[] {
  const all = sql.flatten(tokens);
  // Only in COUNT(*) does a star stand for no column.
  const isWild = (token: sql.Token, at: number) =>
    sql.is(token, 'natural') || (sql.is(token, '*') && sql.inside(all[at - 1])?.[0] !== token);
  if (all.some(isWild) || sql.readsWholeTable(all)) return tables.map(tags.anyTag);
  const names = all.flatMap((token) => sql.nameOf(token) ?? []);
  return tables.flatMap((table) => [tags.membersTag(table), ...tags.columnTags(table, names)]);
}
