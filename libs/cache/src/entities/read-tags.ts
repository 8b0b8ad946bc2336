import type { Tag } from '../change-log/index.js';
import type { Column, Schema, Table } from './schema.js';
import * as sql from './sql/index.js';
import * as tags from './tags.js';

type Row = Record<string, unknown>;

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
  const byRow = select && rows && rows.length <= sql.MAX_ROWS && new Result(schema, select, rows);
  const finer = (byRow ? byRow.tags() : undefined) ?? byColumn(tables, tokens);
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
  for (const name of sql.sourcesOf(tokens, (it) => schema.tables.has(it))) {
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
    sql.is(token, 'natural', 'table') ||
    (sql.is(token, '*') && !sql.is(all[at - 2], 'count')) ||
    (sql.is(token, 'in') && !sql.inside(all[at + 1]));
  if (all.some(isWild)) return tables.map(tags.anyTag);
  const names = all.map(sql.nameOf);
  return tables.flatMap((table) => [tags.membersTag(table), ...columnTags(table, names)]);
}

const columnTags = (table: Table, names: (string | undefined)[]) =>
  [...table.columns.values()]
    .filter(({ name }) => names.includes(name))
    .map((column) => tags.columnTag(table, column));

/**
 * The rows of a plain SELECT. Each of its tables depends on the rows that it gave, and on whatever
 * could make it give others.
 */
class Result {
  private readonly root: sql.Source;
  /** The result's own names for its columns, by their lower case. */
  private readonly labels: Map<string, string>;
  /** Whether the joins only add to the first table's rows, and hide none. */
  private readonly isComplete: boolean;

  constructor(
    private readonly schema: Schema,
    private readonly select: sql.Select,
    private readonly rows: Row[],
  ) {
    const [root, ...joins] = select.sources;
    this.root = root;
    this.labels = new Map(Object.keys(rows[0] ?? {}).map((key) => [key.toLowerCase(), key]));
    const filters = [...sql.columnsIn(root.condition), ...(select.hasLimit ? select.order : [])];
    this.isComplete =
      joins.length === 0 ||
      (!select.isDistinct &&
        !filters.some((ref) => sql.isOutside(root, ref)) &&
        joins.every((join) => !join.isInner && (!select.hasLimit || this.linkOf(join)?.isToOne)));
  }

  tags(): Tag[] | undefined {
    const { sources, outputs } = this.select;
    // A name that is no column, such as NULL or rowid, would be misread.
    const isKnown = ({ owner, name }: sql.ColumnRef) =>
      sources.some((it) => (owner ?? it.alias) === it.alias && this.tableOf(it).columns.has(name));
    if (![...(outputs?.values() ?? [])].every(isKnown)) return undefined;
    return sources.flatMap((source) => this.tagsOf(source));
  }

  private tagsOf(source: sql.Source): Tag[] {
    const table = this.tableOf(source);
    const { sources, outputs, order, hasLimit } = this.select;
    const own = (refs: sql.ColumnRef[]) =>
      refs.filter(({ owner = source.alias }) => owner === source.alias).map(({ name }) => name);
    const conditions = sources.flatMap(({ condition }) => sql.columnsIn(condition));
    const shaping = own([...conditions, ...order]);
    const given = this.rowTagsOf(source);
    if (!given) {
      if (!outputs) return [tags.anyTag(table)];
      return [
        tags.membersTag(table),
        ...columnTags(table, [...shaping, ...own([...outputs.values()])]),
      ];
    }

    const found = new Set(given.filter((row) => row !== null));
    const lookup = this.isComplete && this.lookupOf(source, given, found.size);
    if (!lookup) return [...found, tags.membersTag(table), ...columnTags(table, shaping)];
    if (lookup === 'exhausted') return [...found];
    const { column, spellings } = lookup;
    const filters = own([...sql.columnsIn(source.condition), ...(hasLimit ? order : [])]);
    return [
      ...found,
      ...[...spellings, undefined].map((spelling) => tags.valueTag(table, column, spelling)),
      ...columnTags(
        table,
        filters.filter((name) => name !== column.name),
      ),
    ];
  }

  /** For each row of the result, the source's row in it, or null. Undefined if they cannot be told. */
  private rowTagsOf(source: sql.Source): (Tag | null)[] | undefined {
    const table = this.tableOf(source);
    const key = new Map(table.primaryKey.map((it) => [it, this.valuesOf(source.alias, it.name)]));
    if (key.size === 0 || [...key.values()].includes(undefined)) return undefined;
    // SQLite lets a key that is no integer be NULL, and that would pass for a missing row.
    const mayLack = !source.isInner && table.primaryKey.some((it) => it.isFilled || it.isDerived);
    const given = this.rows.map((_, at) =>
      mayLack && [...key.values()].every((values) => values?.[at] === null)
        ? null
        : tags.rowTag(table, (column) => key.get(column)?.[at]),
    );
    return given.every((row) => row !== undefined) ? given : undefined;
  }

  /**
   * How another row of the source could get into the result: not at all, since each unique key that
   * was asked for is taken; or only by having one of some values in a column.
   */
  private lookupOf(source: sql.Source, given: (Tag | null)[], found: number) {
    const table = this.tableOf(source);
    if (source !== this.root) {
      const link = this.linkOf(source);
      if (!link) return undefined;
      const values = this.valuesOf(link.other.owner, link.other.name);
      if (link.isToOne && given.every((row, at) => row !== null || values?.[at] === null)) {
        return 'exhausted';
      }
      return (
        values &&
        byValues(
          link.column,
          values.filter((value) => value !== null),
        )
      );
    }

    const matches = sql
      .matchesOf(source.condition)
      .map(
        (match) =>
          new Map(match.map(({ column, value }) => [table.columns.get(column.name), value])),
      );
    const isUnique = (match: (typeof matches)[number]) =>
      table.uniqueKeys.some((key) => key.every((column) => fits(column, match.get(column))));
    const asked = new Set(matches.map((match) => JSON.stringify([...match].map(printed).sort())));
    if (found === asked.size && matches.every(isUnique)) return 'exhausted';
    // The delete of a skipped row would move the others up.
    if (this.select.hasOffset) return undefined;
    return [...table.columns.values()]
      .map((column) =>
        byValues(
          column,
          matches.map((match) => match.get(column)),
        ),
      )
      .find((lookup) => lookup !== undefined);
  }

  /** Columns of different types are compared by rules that their indexes do not follow. */
  private linkOf(join: sql.Source) {
    const link = sql.linkOf(join);
    const table = this.tableOf(join);
    const column = link && table.columns.get(link.own.name);
    const other = this.select.sources.find(({ alias }) => alias === link?.other.owner);
    if (!link || !column?.type || !other) return undefined;
    if (this.tableOf(other).columns.get(link.other.name)?.type !== column.type) return undefined;
    const isToOne = table.uniqueKeys.some((key) => key.length === 1 && key[0] === column);
    return { column, other: link.other, isToOne };
  }

  /** Undefined unless the column was selected. */
  private valuesOf(alias: string | undefined, name: string): unknown[] | undefined {
    const { outputs, sources } = this.select;
    const sole = sources.length === 1 ? alias : undefined;
    const label = outputs
      ? [...outputs].find(([, it]) => it.name === name && (it.owner ?? sole) === alias)?.[0]
      : name;
    if (label === undefined) return undefined;
    return this.rows.map((row) => row[this.labels.get(label) ?? label]);
  }

  private tableOf({ table }: sql.Source): Table {
    return this.schema.find(table) as Table;
  }
}

const printed = ([column, value]: [Column | undefined, unknown]) =>
  `${String(column?.name)}=${String(value)}`;

/** Whether the column is compared with this value as its index compares. */
const fits = (column: Column, value: unknown) =>
  column.type === 'integer'
    ? tags.spellingOf(column, value) !== undefined
    : column.type !== '' && typeof value === 'string';

function byValues(column: Column, values: unknown[]) {
  const spellings = new Set(values.map((value) => tags.spellingOf(column, value)));
  return column.isIndexed && !spellings.has(undefined) ? { column, spellings } : undefined;
}
