import type { Tag } from '../change-log/index.js';
import { reachOf, type Column, type Schema, type Table } from './schema.js';
import {
  mentioned,
  parseWrite,
  targetsOf,
  tokenize,
  type kindOf,
  type Statement,
  type Values,
  type Write,
} from './sql/index.js';
import * as tags from './tags.js';

/** What a statement changes. */
export interface Effect {
  tags: Tag[];
  /** Few tags that cover the same, for when `tags` are too many or in doubt. */
  coarse: Tag[];
  /** Whether it changes nothing if it reports that it touched no row. */
  isCounted?: boolean;
  /** Whether it touches a table that is also written without TypeORM. */
  isContended?: boolean;
}

/** Unknown rows of these tables, and of all that cascades and triggers reach from them. */
export function effectOn(tables: Iterable<Table>): Effect {
  const reached = reachOf(tables).filter(({ isTracked }) => isTracked);
  const coarse = reached.flatMap(tags.wholeTagsOf);
  const isContended = reached.some(({ writerTags }) => writerTags.length > 0);
  return { tags: coarse, coarse, isContended };
}

/** These invalidate every value that was read from a tracked table. */
export const allTagsOf = (schema: Schema) => new Set(effectOn(schema.tracked).tags);

/** For DDL, and for statements of which nothing is known. */
export function effectOfOpaque(
  schema: Schema,
  { kind, verb, text }: Statement & ReturnType<typeof kindOf>,
): Effect {
  const isPlain = kind === 'schema' && !/;\s*\S/.test(text);
  const effect = effectOn(isPlain ? schema.mentionedIn(text) : schema.tracked);
  if (kind !== 'schema' || verb === 'truncate') return effect;
  const coarse = [tags.SCHEMA, ...effect.tags];
  return { tags: coarse, coarse };
}

export function effectOfWrite(schema: Schema, statement: Statement): Effect {
  const { text } = statement;
  const callsCode = schema.functions.length > 0 && mentioned(text, schema.functions).length > 0;
  if (callsCode || text.includes('??')) return effectOn(schema.tracked);
  const tokens = tokenize(statement);
  const write = tokens && parseWrite(tokens);
  const table = write && schema.find(write.table);
  if (!table) return effectOn(schema.mentionedIn(tokens ? targetsOf(tokens).join(' ') : text));
  if (table.triggered.size > 0) return effectOn([table]);

  const reached = effectOn(cascades(table, write) ? table.children : []);
  const whole = table.isTracked ? tags.wholeTagsOf(table) : [];
  const rows = table.isTracked && rowTagsOf(table, write);
  return {
    tags: [...(rows ? [...rows, ...tags.anyTagsOf(table)] : whole), ...reached.tags],
    coarse: [...whole, ...reached.tags],
    isCounted: true,
    isContended: table.writerTags.length > 0 || reached.isContended,
  };
}

/** With those that the database may set by itself. */
const columnsSet = (table: Table, values: Values) =>
  [...table.columns.values()].filter((column) => values.has(column.name) || column.isDerived);

function cascades(table: Table, write: Write): boolean {
  if (write.verb !== 'update') return write.verb === 'delete';
  return (
    setsKey(table, write.values) || columnsSet(table, write.values).some((it) => it.isReferenced)
  );
}

/** A column that is not known may be another name for the key, as SQLite's rowid is. */
const setsKey = (table: Table, values: Values) =>
  [...values.keys()].some((name) => !table.columns.has(name)) ||
  columnsSet(table, values).some((column) => table.primaryKey.includes(column));

/** Undefined where the rows cannot be told. */
function rowTagsOf(table: Table, write: Write): Tag[] | undefined {
  if (write.verb === 'insert') {
    const all = [...table.columns.values()];
    return [tags.membersTag(table), ...write.rows.flatMap((row) => valueTagsOf(table, all, row))];
  }
  const rows = write.matches.map((match) =>
    tags.rowTag(table, ({ name }) => match.find(({ column }) => column.name === name)?.value),
  );
  if (!rows.every((row) => row !== undefined)) return undefined;
  if (write.verb === 'delete') return [...rows, tags.membersTag(table)];
  if (setsKey(table, write.values)) return undefined;
  const columns = columnsSet(table, write.values);
  const names = columns.map(({ name }) => name);
  return [...rows, ...tags.columnTags(table, names), ...valueTagsOf(table, columns, write.values)];
}

function valueTagsOf(table: Table, columns: Column[], values: Values): Tag[] {
  return columns.flatMap((column) => {
    if (!column.isIndexed) return [];
    if (column.isDerived || column.isCounter) return tags.valueTag(table, column);
    const value = values.get(column.name) ?? null;
    if (value === null && !column.isFilled) return [];
    return tags.valueTag(table, column, tags.spellingOf(column, value));
  });
}
