import { columnOf, columnsIn, conjunctsOf, type ColumnRef } from './conditions.js';
import {
  clausesOf,
  flatten,
  inside,
  is,
  nameOf,
  readsWholeTable,
  split,
  type Token,
} from './tokens.js';

export interface Source {
  table: string;
  alias: string;
  /** The ON of a join, or the WHERE of the first table. */
  condition: Token[];
  isInner: boolean;
}

/** A SELECT of plain columns from joined tables, which is what TypeORM's `find` methods make. */
export interface Select {
  sources: [Source, ...Source[]];
  /** By their names in the result. Absent for `*`. */
  outputs?: Map<string, ColumnRef>;
  order: ColumnRef[];
  isDistinct: boolean;
  hasLimit: boolean;
  hasOffset: boolean;
}

const CLAUSES = ['select', 'from', 'where', 'order', 'limit', 'offset'] as const;
const OTHER_FORMS = `select group having window union except intersect over right full cross natural
  using straight_join match fetch`.split(/\s+/);

/** Undefined for a statement of any other form. */
export function parseSelect(tokens: Token[]): Select | undefined {
  const { select, from, where, order, limit, offset } = clausesOf(tokens, [...CLAUSES]) ?? {};
  if (!select || !from) return undefined;
  const derived = inside(from[0]);
  const rest = flatten(tokens.slice(1).filter((token) => !derived || token !== from[0]));
  if (rest.some((token) => is(token, ...OTHER_FORMS)) || readsWholeTable(rest)) return undefined;
  // OFFSET may also be the name of a column.
  if (offset && (offset.length > 1 || !isValue(offset[0]))) return undefined;

  const isDistinct = is(select[0], 'distinct');
  const list = select.slice(Number(isDistinct));
  const isAll = list.length === 1 && is(list[0], '*');
  const outputs = isAll ? undefined : outputsOf(list);
  const sorted = order ? orderOf(order, outputs) : [];
  if ((!isAll && !outputs) || !sorted) return undefined;
  const form = {
    outputs,
    order: sorted,
    isDistinct,
    hasLimit: (limit ?? offset) !== undefined,
    hasOffset: (offset ?? limit?.find((token) => is(token, ','))) !== undefined,
  };
  if (derived) {
    const isPaging = isDistinct && from.length === 2 && !where;
    return isPaging ? around(parseSelect(derived), form) : undefined;
  }
  const sources = sourcesOf(from, where ?? []);
  if (!sources || (isAll && sources.length > 1)) return undefined;
  if (sources.some(({ condition }) => mayNameOutput(condition, outputs))) return undefined;
  return { ...form, sources };
}

const isValue = (token?: Token) => token?.type === 'value';

const outputNamed = ({ owner, name }: ColumnRef, outputs: Select['outputs']) =>
  owner === undefined ? outputs?.get(name) : undefined;

/** In an expression, engines differ on whether a name is that of an output or of a column. */
const mayNameOutput = (expression: Token[], outputs: Select['outputs']) =>
  columnsIn(expression).some((ref) => (outputNamed(ref, outputs) ?? ref).name !== ref.name);

function orderOf(order: Token[], outputs: Select['outputs']): ColumnRef[] | undefined {
  // A number there is a position in the list.
  if (flatten(order).some(isValue)) return undefined;
  const terms = split(order.slice(1), ',').map((tokens) => {
    const term = tokens.filter((token) => !is(token, 'asc', 'desc'));
    const column = columnOf(term);
    if (column) return [outputNamed(column, outputs) ?? column];
    return mayNameOutput(term, outputs) ? undefined : columnsIn(term);
  });
  return terms.every((term) => term !== undefined) ? terms.flat() : undefined;
}

function outputsOf(list: Token[]): Select['outputs'] {
  const outputs = new Map<string, ColumnRef>();
  for (const item of split(list, ',')) {
    const [expression = [], label] = split(item, 'as');
    const column = columnOf(expression);
    const name = label ? nameOf(label[0]) : column?.name;
    if (!column || name === undefined || outputs.has(name)) return undefined;
    outputs.set(name, column);
  }
  return outputs;
}

function sourcesOf(from: Token[], where: Token[]): Select['sources'] | undefined {
  const sources: Source[] = [];
  let isInner = true;
  for (const part of split(from, 'join')) {
    const end = part.findIndex((token) => is(token, 'left', 'inner'));
    const [named = [], on] = split(end < 0 ? part : part.slice(0, end), 'on');
    const [table, alias = table, more] = named.filter((token) => !is(token, 'as'));
    const condition = sources.length === 0 ? where : on;
    if (!table?.text || !nameOf(alias) || more || !condition) return undefined;
    if (part.some((token) => is(token, ','))) return undefined;
    if (end >= 0 && part.length - end > (is(part[end + 1], 'outer') ? 2 : 1)) return undefined;
    sources.push({ table: table.text, alias: String(alias?.text), condition, isInner });
    isInner = !is(part[end], 'left');
  }
  // MySQL tells aliases apart by their case.
  const isClear = new Set(sources.map(({ alias }) => alias)).size === sources.length;
  return isClear ? (sources as Select['sources']) : undefined;
}

/** TypeORM pages a join by selecting the distinct ids from it. */
function around(inner: Select | undefined, outer: Omit<Select, 'sources'>): Select | undefined {
  if (!inner?.outputs || !outer.outputs || inner.hasLimit) return undefined;
  const resolved = (refs: ColumnRef[]) =>
    refs.flatMap(({ name }) => inner.outputs?.get(name) ?? []);
  const columns = resolved([...outer.outputs.values()]);
  const order = resolved(outer.order);
  if (columns.length + order.length < outer.outputs.size + outer.order.length) return undefined;

  // Left joins that nothing looks at only repeat rows, which DISTINCT undoes.
  const [root, ...joins] = inner.sources;
  const used = [...columns, ...order, ...columnsIn(root.condition)];
  const matter = joins.some(({ isInner }) => isInner) || used.some((ref) => isOutside(root, ref));
  return {
    ...outer,
    sources: matter ? inner.sources : [root],
    outputs: new Map([...outer.outputs.keys()].map((name, at) => [name, columns[at] as ColumnRef])),
    order,
  };
}

const KEYWORDS = new Set('and or not is null in like between true false'.split(' '));

/** Whether the column may belong to another source. */
export const isOutside = ({ alias }: Source, { owner, name }: ColumnRef) =>
  owner === undefined ? !KEYWORDS.has(name) : owner !== alias;

/** For a join on `own = other`: those columns. */
export function linkOf({ alias, condition }: Source) {
  for (const conjunct of conjunctsOf(condition)) {
    const sides = split(conjunct, '=').map(columnOf);
    const own = sides.find((side) => side?.owner === alias);
    const other = sides.find((side) => side?.owner !== undefined && side.owner !== alias);
    if (sides.length === 2 && own && other) return { own, other };
  }
  return undefined;
}
