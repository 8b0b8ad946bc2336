import { inside, is, nameOf, type Token } from './tokens.js';

const setOf = (words: string) => new Set(words.trim().split(/\s+/));

/** What may stand before a parenthesis, and gives the same answer for the same rows. */
const PURE = setOf(`
  select distinct all any some from join straight_join lateral on using where and or xor not in
  exists between like regexp glob is as by having union except intersect values row case when then
  else over filter window materialized index key limit offset interval div mod match against
  count sum avg min max total group_concat string_agg bit_and bit_or std stddev variance
  row_number rank dense_rank ntile lag lead first_value last_value
  coalesce ifnull nullif isnull if iif greatest least field cast convert typeof
  char varchar binary decimal numeric
  abs ceil ceiling floor round truncate sign pow power sqrt exp ln log sin cos acos atan2 radians
  lower upper lcase ucase length char_length concat concat_ws substr substring substring_index left
  right trim ltrim rtrim lpad rpad replace instr locate find_in_set hex unhex md5 sha1 sha2
  bin_to_uuid uuid_to_bin year month day hour minute week extract date date_format datediff
  date_add date_sub timestampdiff
  json json_extract json_unquote json_value json_contains json_length json_object json_array
  json_arrayagg json_objectagg json_group_array json_group_object
  st_astext st_geomfromtext st_distance st_distance_sphere st_x st_y
`);
/** The time, the session, a sequence or a lock. */
const IMPURE = setOf(`
  current_timestamp current_date current_time localtime localtimestamp utc_timestamp utc_date
  utc_time current_user current_role sql_calc_found_rows into for lock @
`);
/** Not WINDOW, which may be an alias. */
const ENDS_FROM = setOf('where group having order limit union except intersect select');

/** Thrown with the reason why what a read depends on cannot be known. */
export class Untracked extends Error {}

/** The names that the database has given a meaning. */
export interface Known {
  tables: { has(name: string): boolean };
  /** A stored function may have the name of another engine's built-in one. */
  functions: string[];
}

/** Every table and view that a SELECT reads, as `table` or `database.table`. */
export function sourcesOf(statement: Token[], known: Known): string[] {
  const [sources, own] = [[] as string[], new Set(['dual'])];
  const visit = (tokens: Token[], isFrom: boolean) => {
    const [starts, defined] = [startsOfSources(tokens, isFrom), commonTablesOf(tokens)];
    for (const [at, token] of tokens.entries()) {
      const [name, next] = [nameOf(token), tokens[at + 1]];
      if (defined.has(token)) own.add(String(name));
      else checkPure(token, inside(next), known);
      if (token.type === 'group') visit(token.tokens, starts.has(token));
      else if (starts.has(token)) {
        sources.push(is(next, '.') ? `${name}.${nameOf(tokens[at + 2])}` : String(name));
      }
    }
  };
  visit(statement, false);
  // A common table expression may hide a table of its name from only a part of the statement.
  return sources.filter((name) => known.tables.has(name) || !own.has(name));
}

/** The tokens that stand where a table can. With `isFrom`, the list itself stands there. */
function startsOfSources(tokens: Token[], isFrom: boolean): Set<Token> {
  const starts = new Set<Token>();
  let [isSelect, isNext] = [false, isFrom];
  for (const [at, token] of tokens.entries()) {
    const hasGroup = inside(tokens[at + 1]) !== undefined;
    const isLateral = isNext && hasGroup && is(token, 'lateral');
    const isQuery = at === 0 && is(token, 'select', 'with', 'table');
    if (isNext && !isLateral && !isQuery) starts.add(token);
    isSelect ||= is(token, 'select');
    if (token.type === 'word' && ENDS_FROM.has(token.text)) isFrom = false;
    // In EXTRACT(x FROM y) and its like there is no SELECT.
    isFrom ||= isSelect && is(token, 'from');
    isNext =
      isLateral ||
      (isFrom && is(token, 'from', 'join', 'straight_join', ',')) ||
      is(token, 'table') ||
      (is(token, 'in') && !hasGroup && !is(tokens[at + 1], 'boolean', 'natural'));
  }
  return starts;
}

/** The names that a WITH defines ahead of its SELECT. */
function commonTablesOf(tokens: Token[]): Set<Token> {
  const end = tokens.findIndex((token) => is(token, 'select'));
  const head = tokens.slice(0, Math.max(end, 0));
  if (!head.some((token) => is(token, 'with'))) return new Set();
  return new Set(head.filter((_, at) => is(head[at - 1], 'with', 'recursive', ',')));
}

function checkPure(token: Token, args: Token[] | undefined, { functions }: Known): void {
  const [name, keyword] = [nameOf(token), token.type === 'name' ? '' : (token.text ?? '')];
  if (IMPURE.has(keyword)) throw new Untracked(`its SQL has ${keyword.toUpperCase()}`);
  if (name === undefined || !args) return;
  // SQLite's date() and date('now') are today.
  const isNow = (arg: Token) => arg.type === 'value' && /now/i.test(String(arg.value));
  const isToday = keyword === 'date' && (args.length === 0 || args.some(isNow));
  if (isToday || !PURE.has(keyword) || functions.includes(name)) {
    throw new Untracked(`its SQL calls ${name}()`);
  }
}
