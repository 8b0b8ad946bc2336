import type { Tag } from '../change-log/index.js';
import type { Column, Schema, Table } from './schema.js';
import * as sql from './sql/index.js';
import * as tags from './tags.js';

export type Row = Record<string, unknown>;

/** Each table of a plain SELECT depends on the rows that it gave, and on what could add others. */
export function rowDependenciesOf(schema: Schema, select: sql.Select, rows: Row[]): Tag[] {
  const result = new Result(schema, select, rows);
  return select.sources.flatMap((source) => result.tagsOf(source));
}

/**
 * How another row could get into a result: not at all, since each unique key that was asked for is
 * taken; or only by having one of some values in a column.
 */
type Lookup = 'exhausted' | { column: Column; spellings: Set<string | undefined> };

class Result {
  /** The result's own names for its columns, by their lower case. */
  private readonly labels: Map<string, string>;
  /** What decides which rows are left out. */
  private readonly cutOrder: sql.ColumnRef[];
  /** Whether the joins only add to the first table's rows, and hide none. */
  private readonly isComplete: boolean;

  constructor(
    private readonly schema: Schema,
    private readonly select: sql.Select,
    private readonly rows: Row[],
  ) {
    const [root, ...joins] = select.sources;
    this.labels = new Map(Object.keys(rows[0] ?? {}).map((key) => [key.toLowerCase(), key]));
    this.cutOrder = select.hasLimit ? select.order : [];
    const filters = [...sql.columnsIn(root.condition), ...this.cutOrder];
    const isFiltered = filters.some((ref) => sql.isOutside(root, ref));
    // A join that changes the number of rows changes which of them a limit lets through.
    const isCut = (join: sql.Source) =>
      select.hasLimit && (select.isDistinct || !this.linkOf(join)?.isToOne);
    this.isComplete = !joins.some((join) => isFiltered || join.isInner || isCut(join));
  }

  tagsOf(source: sql.Source): Tag[] {
    const table = this.tableOf(source);
    const { sources, outputs, order } = this.select;
    const own = (refs: sql.ColumnRef[]) =>
      refs.filter(({ owner = source.alias }) => owner === source.alias).map(({ name }) => name);
    const conditions = sources.flatMap(({ condition }) => sql.columnsIn(condition));
    const scan = [
      tags.membersTag(table),
      ...tags.columnTags(table, own([...conditions, ...order])),
    ];

    const given = this.rowTagsOf(source);
    if (!given) {
      if (!outputs) return [tags.anyTag(table)];
      return [...scan, ...tags.columnTags(table, own([...outputs.values()]))];
    }
    const found = new Set(given.filter((row) => row !== null));
    const lookup =
      this.isComplete &&
      (source === sources[0] ? this.byWhere(source, found.size) : this.byJoin(source, given));
    if (!lookup) return [...found, ...scan];
    if (lookup === 'exhausted') return [...found];

    const { column, spellings } = lookup;
    const filters = own([...sql.columnsIn(source.condition), ...this.cutOrder]);
    const others = filters.filter((name) => name !== column.name);
    const values = [...spellings, undefined].map((it) => tags.valueTag(table, column, it));
    return [...found, ...values, ...tags.columnTags(table, others)];
  }

  /** For each row of the result, the source's row in it, or null. Undefined if they cannot be told. */
  private rowTagsOf(source: sql.Source): (Tag | null)[] | undefined {
    const table = this.tableOf(source);
    const key = new Map(table.primaryKey.map((it) => [it, this.valuesOf(source.alias, it.name)]));
    if (key.size === 0 || [...key.values()].includes(undefined)) return undefined;
    // SQLite lets a key be NULL. Such a row passes for none, as only a bulk write can change it.
    const given = this.rows.map((_, at) =>
      [...key.values()].every((values) => values?.[at] === null)
        ? null
        : tags.rowTag(table, (column) => key.get(column)?.[at]),
    );
    return given.every((row) => row !== undefined) ? given : undefined;
  }

  private byWhere(root: sql.Source, found: number): Lookup | undefined {
    const table = this.tableOf(root);
    const matches = sql
      .matchesOf(root.condition)
      .map((match) => new Map(match.map(({ column, value }) => [column.name, value])));
    const isUnique = (match: Map<string, unknown>) =>
      table.uniqueKeys.some((key) => key.every((column) => fits(column, match.get(column.name))));
    const asked = new Set(matches.map((match) => JSON.stringify([...match].map(String).sort())));
    if (found === asked.size && matches.every(isUnique)) return 'exhausted';
    // The delete of a skipped row would move the others up.
    if (this.select.hasOffset) return undefined;
    const askedOf = ({ name }: Column) => matches.map((match) => match.get(name));
    return [...table.columns.values()].map((it) => byValues(it, askedOf(it))).find(Boolean);
  }

  private byJoin(join: sql.Source, given: (Tag | null)[]): Lookup | undefined {
    const link = this.linkOf(join);
    if (!link) return undefined;
    const values = this.valuesOf(link.other.owner, link.other.name);
    const isTaken = given.every((row, at) => row !== null || values?.[at] === null);
    if (link.isToOne && isTaken) return 'exhausted';
    const present = values?.filter((value) => value !== null);
    return present && byValues(link.column, present);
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

/** Whether the column is compared with this value as its index compares. */
const fits = (column: Column, value: unknown) =>
  column.type === 'integer'
    ? tags.spellingOf(column, value) !== undefined
    : column.type !== '' && typeof value === 'string';

function byValues(column: Column, values: unknown[]) {
  const spellings = new Set(values.map((value) => tags.spellingOf(column, value)));
  return column.isIndexed && !spellings.has(undefined) ? { column, spellings } : undefined;
}
