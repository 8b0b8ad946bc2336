import { bulkTagOf, tableTag, tag, type Tag } from '../change-log/index.js';
import { closureOf, type Column, type Table } from './schema.js';

/** Prompts every instance to read the schema again. */
export const SCHEMA = tag('schema');

/** Every write to the table names this. */
export const anyTag = ({ name }: Table) => tableTag(name);

/** Named in place of all the tags below by a write whose rows are not known. */
export const bulkTag = (table: Table) => bulkTagOf(anyTag(table));

/** An insert or a delete. */
export const membersTag = ({ name }: Table) => tag(`members:${name}`);

/** An update of one of these columns, in any row. Other names are left out. */
export const columnTags = (table: Table, names: string[]) =>
  [...new Set(names)]
    .filter((name) => table.columns.has(name))
    .map((name) => tag(`column:${table.name}.${name}`));

/** Some row has been given this value in an indexed column; or else one that has no spelling. */
export const valueTag = ({ name }: Table, column: Column, spelling = '?') =>
  tag(`value:${name}.${column.name}=${spelling}`);

/** An update or a delete of the row with this primary key, if that has a spelling. */
export function rowTag(table: Table, valueOf: (column: Column) => unknown): Tag | undefined {
  const key = table.primaryKey.map((column) => spellingOf(column, valueOf(column)));
  if (key.length === 0 || key.includes(undefined)) return undefined;
  return tag(`row:${table.name}:${key.join()}`);
}

export const anyTagsOf = (table: Table) => closureOf([table], ({ views }) => views).map(anyTag);

export const wholeTagsOf = (table: Table) => [bulkTag(table), ...anyTagsOf(table)];

/** Under these, two words in ASCII are equal only if they are equal in lower case. */
const PLAIN_COLLATION =
  /^(sqlite|ascii|latin1|utf8|utf8mb[34])_(general|swedish|unicode|unicode_520|0900|uca1400)?_?(nopad_)?(bin|(a[is]_)?c[is])$/;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/**
 * The database takes '07' for 7, and 'É' for 'e'. Two values that both have a spelling are equal in
 * this column only if their spellings are.
 */
export function spellingOf({ type }: Column, value: unknown): string | undefined {
  if (type === 'integer' && (typeof value === 'bigint' || Number.isSafeInteger(value))) {
    return String(value);
  }
  if (typeof value !== 'string') return undefined;
  if (type === 'integer') return /^(0|-?[1-9]\d{0,18})$/.test(value) ? value : undefined;
  const isPlain = type === 'uuid' ? UUID.test(value) : PLAIN_COLLATION.test(type);
  return isPlain && /^[\w-]+$/.test(value) ? value.toLowerCase() : undefined;
}
