import { inside, is, nameOf, split, type Token } from './tokens.js';

export interface ColumnRef {
  /** The table or alias, where it is given. */
  owner?: string;
  name: string;
}

/** Columns, and the values that they must equal. */
export type Match = { column: ColumnRef; value: unknown }[];

export const MAX_ROWS = 500;
const MAX_KEY_COLUMNS = 16;

/** Unless the tokens are one column and no more, undefined. */
export function columnOf(tokens: Token[]): ColumnRef | undefined {
  const [first, last] = [nameOf(tokens[0]), nameOf(tokens.at(-1))];
  if (first === undefined || last === undefined) return undefined;
  if (tokens.length === 1) return { name: first };
  return tokens.length === 3 && is(tokens[1], '.') ? { owner: first, name: last } : undefined;
}

/** All in an expression that could be a column. */
export function columnsIn(tokens: Token[]): ColumnRef[] {
  return tokens.flatMap((token, at) => {
    const name = nameOf(token);
    if (name === undefined || is(tokens[at + 1], '.')) return columnsIn(inside(token) ?? []);
    return { owner: is(tokens[at - 1], '.') ? nameOf(tokens[at - 2]) : undefined, name };
  });
}

/** The parts of a condition that must all hold. */
export function conjunctsOf(condition: Token[]): Token[][] {
  const inner = condition.length === 1 && inside(condition[0]);
  if (inner) return conjunctsOf(inner);
  // These bind less tightly than AND, or have an AND of their own.
  if (condition.some((token) => is(token, 'or', '||', 'xor', 'between', 'case')))
    return [condition];
  const parts = split(condition, 'and');
  return parts.length === 1 ? parts : parts.flatMap(conjunctsOf);
}

/** Every row that passes the condition satisfies one of these. An empty one says nothing. */
export function matchesOf(condition: Token[]): Match[] {
  // A part that is left out only widens the matches.
  const parts = conjunctsOf(condition)
    .map(optionsOf)
    .filter((options) => options.every((option) => option.length > 0));
  let matches: Match[] = [[]];
  for (const options of parts.slice(0, MAX_KEY_COLUMNS)) {
    if (matches.length * options.length > MAX_ROWS) continue;
    matches = matches.flatMap((match) => options.map((option) => [...match, ...option]));
  }
  return matches;
}

function optionsOf(conjunct: Token[]): Match[] {
  const alternatives = split(conjunct, 'or');
  if (alternatives.length > 1) return alternatives.flatMap(matchesOf);
  const column = columnOf(conjunct.slice(0, -2));
  const [operator, operand] = [conjunct.at(-2), conjunct.at(-1)];
  const list = is(operator, 'in') ? inside(operand) : is(operator, '=') && operand && [operand];
  if (!column || !list) return [[]];
  return split(list, ',').map(([item, more]) =>
    item?.type === 'value' && !more ? [{ column, value: item.value }] : [],
  );
}
