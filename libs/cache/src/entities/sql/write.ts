import { columnOf, matchesOf, type Match } from './conditions.js';
import { clausesOf, flatten, inside, is, nameOf, split, type Token } from './tokens.js';

/** The value of an expression, which only the database knows. */
export const COMPUTED = Symbol('computed');

/** A column that is left to its default is absent. */
export type Values = Map<string, unknown>;

/** A plain write to one table. */
export type Write = { table: string } & (
  | { verb: 'insert'; rows: Values[] }
  | { verb: 'update'; values: Values; matches: Match[] }
  | { verb: 'delete'; matches: Match[] }
);

const TAIL = ['where', 'returning', 'order', 'limit'] as const;

/** Undefined for a statement of any other form. */
export function parseWrite(tokens: Token[]): Write | undefined {
  if (flatten(tokens).some((token) => is(token, 'select'))) return undefined;
  if (is(tokens[0], 'insert')) return parseInsert(tokens);
  const clauses = clausesOf(tokens, ['delete', 'from', 'update', 'set', ...TAIL]);
  const [target, more] = clauses?.update ?? clauses?.from ?? [];
  const table = nameOf(target);
  if (!clauses || table === undefined || more || clauses.delete?.length) return undefined;
  // On MySQL, RETURNING may be the name of a column.
  if (clauses.returning && !split(clauses.returning, ',').every(isOutput)) return undefined;
  const matches = matchesOf(clauses.where ?? []);
  if (clauses.delete) return { verb: 'delete', table, matches };

  const values: Values = new Map();
  for (const assignment of split(clauses.set ?? [], ',')) {
    const at = assignment.findIndex((token) => is(token, '='));
    const column = columnOf(assignment.slice(0, at));
    if (!column || values.has(column.name)) return undefined;
    values.set(column.name, valueOf(assignment.slice(at + 1)));
  }
  return { verb: 'update', table, values, matches };
}

const isOutput = (item: Token[]) =>
  columnOf(item) !== undefined || (item.length === 1 && is(item[0], '*'));

function parseInsert(tokens: Token[]): Write | undefined {
  const {
    insert,
    into = [],
    values,
  } = clausesOf(tokens, ['insert', 'into', 'values', ...TAIL]) ?? {};
  const [table, list] = [nameOf(into[0]), inside(into[1])];
  if (insert?.length || table === undefined || !list || !values) return undefined;
  const columns = split(list, ',').map((column) => columnOf(column)?.name);
  const rows: Values[] = [];
  for (const [group, more] of split(values, ',')) {
    const items = inside(group);
    if (!items || more || columns.includes(undefined)) return undefined;
    const given = split(items, ',').map((item, at) => [String(columns[at]), item] as const);
    const set = given.filter(([, [first]]) => !is(first, 'default'));
    rows.push(new Map(set.map(([column, item]) => [column, valueOf(item)])));
  }
  return { verb: 'insert', table, rows };
}

function valueOf([token, more]: Token[]): unknown {
  if (more) return COMPUTED;
  if (token?.type === 'value') return token.value ?? null;
  return is(token, 'null') ? null : COMPUTED;
}

/** The names among which a write's targets are, leaving out its columns and what it only reads. */
export function targetsOf(tokens: Token[]): string[] {
  const isInsert = is(tokens[0], 'insert', 'replace');
  const ends = (token: Token) => (isInsert ? token.type === 'group' : is(token, 'set', 'where'));
  const end = is(tokens[0], 'insert', 'replace', 'update', 'delete') ? tokens.findIndex(ends) : -1;
  return flatten(end < 0 ? tokens : tokens.slice(0, end)).flatMap(
    // SQLite takes a string for a name.
    (token) => nameOf(token) ?? (token.type === 'value' ? String(token.value).toLowerCase() : []),
  );
}
