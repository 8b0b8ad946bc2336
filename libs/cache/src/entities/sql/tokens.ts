/** A statement as the driver is given it. */
export interface Statement {
  text: string;
  parameters?: unknown;
}

/** Words and names are in lower case. A word may be a keyword. A name was quoted, or qualified. */
export type Token =
  | { type: 'word' | 'name' | 'symbol'; text: string }
  | { type: 'value'; value: unknown; text?: undefined }
  | { type: 'group'; tokens: Token[]; text?: undefined };

const MAX_DEPTH = 100;

// It matches nothing that servers or their modes read in different ways, such as a backslash.
const TOKEN =
  /\s+|--[ \t][^\n]*|\/\*(?!M?!)[^]*?\*\/|([\p{L}\p{N}_$]+)|`([^`]*)`(?!`)|"([^"\\]*)"(?!")|'([^'\\]*(?:''[^'\\]*)*)'|(\|\||(?!--|\/\*|\?\?)[-+*/%<>=!&|^~,.;:@?()])/uy;

const COMMA: Token = { type: 'symbol', text: ',' };

const isScalar = (value: unknown) =>
  typeof value !== 'object' || value === null || value instanceof Date || Buffer.isBuffer(value);

/** With parameters in their places, and parentheses nested. Undefined unless it is sure of all. */
export function tokenize({ text, parameters }: Statement): Token[] | undefined {
  const values: unknown = parameters ?? [];
  if (!Array.isArray(values)) return undefined;
  const outer: Token[][] = [];
  let [tokens, used] = [[] as Token[], 0];

  for (TOKEN.lastIndex = 0; TOKEN.lastIndex < text.length;) {
    const [all, word, ticked, quoted = ticked, literal, symbol] = TOKEN.exec(text) ?? [];
    // Some drivers fill in a ? inside quotes and comments too.
    if (all === undefined || (values.length > 0 && !symbol && all.includes('?'))) return undefined;
    if (word) {
      const token = wordOf(word, tokens);
      if (!token) return undefined;
      tokens.push(token);
    } else if (quoted !== undefined) tokens.push({ type: 'name', text: quoted.toLowerCase() });
    else if (literal !== undefined) tokens.push({ type: 'value', value: literal });
    else if (symbol === '?') {
      // mysql2 writes an array as a list, and an object as SQL.
      const given: unknown = values[used++];
      for (const [index, value] of (Array.isArray(given) ? given : [given]).entries()) {
        if (!isScalar(value)) return undefined;
        if (index > 0) tokens.push(COMMA);
        tokens.push({ type: 'value', value });
      }
    } else if (symbol === '(') {
      if (outer.push(tokens) > MAX_DEPTH) return undefined;
      const group = { type: 'group' as const, tokens: [] };
      tokens.push(group);
      tokens = group.tokens;
    } else if (symbol === ')') {
      const around = outer.pop();
      if (!around) return undefined;
      tokens = around;
    } else if (symbol) tokens.push({ type: 'symbol', text: symbol });
  }
  while (is(tokens.at(-1), ';')) tokens.pop();
  return outer.length === 0 && used === values.length ? tokens : undefined;
}

function wordOf(word: string, before: Token[]): Token | undefined {
  const text = word.toLowerCase();
  if (/^\d{1,65}$/.test(text)) return { type: 'value', value: BigInt(text) };
  // MySQL reads 1.0FROM as a number and a keyword.
  if (/^\d/.test(text) && !/^(0x[\da-f]+|\d+e\d*)$/.test(text)) return undefined;
  const isQualified = is(before.at(-1), '.') && nameOf(before.at(-2)) !== undefined;
  return { type: isQualified ? 'name' : 'word', text };
}

/** Whether the token is one of these keywords or symbols. */
export const is = (token: Token | undefined, ...texts: string[]) =>
  token?.text !== undefined && token.type !== 'name' && texts.includes(token.text);

export const nameOf = (token?: Token) =>
  token?.type === 'word' || token?.type === 'name' ? token.text : undefined;

export const inside = (token?: Token) => (token?.type === 'group' ? token.tokens : undefined);

/** SQLite's `x IN t` reads a table without a FROM, and so does MySQL's `TABLE t`. */
export const readsWholeTable = (flat: Token[]) =>
  flat.some((token, at) => is(token, 'table') || (is(token, 'in') && !inside(flat[at + 1])));

/** Groups are followed by what they hold. */
export function flatten(tokens: Token[], all: Token[] = []): Token[] {
  for (const token of tokens) {
    all.push(token);
    if (token.type === 'group') flatten(token.tokens, all);
  }
  return all;
}

export function split(tokens: Token[], separator: string): Token[][] {
  const parts: Token[][] = [[]];
  for (const token of tokens) {
    if (is(token, separator)) parts.push([]);
    else parts.at(-1)?.push(token);
  }
  return parts;
}

/** What follows each keyword. Undefined unless they stand in this order, the first at the start. */
export function clausesOf<Keyword extends string>(tokens: Token[], keywords: Keyword[]) {
  const clauses: Partial<Record<Keyword, Token[]>> = {};
  let [last, clause] = [-1, undefined as Token[] | undefined];
  for (const token of tokens) {
    const index = token.type === 'word' ? keywords.indexOf(token.text as Keyword) : -1;
    if (index > last) [last, clause] = [index, (clauses[token.text as Keyword] = [])];
    else if (index >= 0 || !clause) return undefined;
    else clause.push(token);
  }
  return clauses;
}
