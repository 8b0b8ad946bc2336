import { is, nameOf, tokenize, type Statement, type Token } from './tokens.js';

export type StatementKind =
  | 'read'
  | 'write'
  | 'savepoint'
  | 'control' // changes no row, but may begin or end a transaction, or change the session
  | 'schema'
  | 'unknown';

const VERBS: [StatementKind, string][] = [
  ['read', 'select values table show describe desc explain pragma set with'],
  ['write', 'insert update delete replace load'],
  ['savepoint', 'savepoint release'],
  ['control', 'begin start commit end rollback xa lock unlock use prepare deallocate'],
  ['control', 'analyze optimize check flush kill vacuum reindex attach detach'],
  ['schema', 'create alter drop truncate rename'],
];
const KINDS = new Map(VERBS.flatMap(([kind, verbs]) => verbs.split(' ').map((it) => [it, kind])));

// MySQL runs what stands in /*! */, so that is not skipped.
const VERB = /(?:[\s(;]|(?:--|#)[^\n]*\n|\/\*(?!M?!)(?:[^*]|\*(?!\/))*\*\/)*([a-z]*)/iy;
const WRITES = /\b(?:insert|replace)\b(?!\s*\()|\bdelete\b|(?<!\bfor )\bupdate\b/i;

export function kindOf(statement: Statement): { kind: StatementKind; verb: string } {
  VERB.lastIndex = 0;
  const verb = VERB.exec(statement.text)?.[1]?.toLowerCase() ?? '';
  return { kind: refined(statement, verb) ?? KINDS.get(verb) ?? 'unknown', verb };
}

function refined(statement: Statement, verb: string): StatementKind | undefined {
  const { text } = statement;
  if (KINDS.get(verb) === 'schema') return /^\s*\w+\s+temp/i.test(text) ? 'control' : undefined;
  if (/;\s*\S/.test(text) && tokenize(statement)?.some((token) => is(token, ';')) !== false) {
    return 'unknown';
  }
  switch (verb) {
    case 'rollback':
      return /\bto\b/i.test(text) ? 'savepoint' : undefined;
    case 'set':
      if (/\bstatement\b/i.test(text)) return 'unknown';
      return /autocommit|isolation|password/i.test(text) ? 'control' : undefined;
    // These may lead up to a write. Taking a read for one costs only cache misses.
    case 'with':
    case 'explain':
    case 'describe':
    case 'desc':
    case 'analyze':
      return WRITES.test(text) ? 'write' : undefined;
    default:
      return undefined;
  }
}

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}_$]+/gu) ?? [];

/** The names that occur in the text. It may find too many, and never too few. */
export function mentioned(text: string, names: Iterable<string>): string[] {
  const words = new Set(wordsOf(text));
  return [...names].filter((name) => wordsOf(name).every((word) => words.has(word)));
}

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
const ENDS_FROM = setOf('where group having order limit window union except intersect select');

/** Thrown with the reason why what a read depends on cannot be known. */
export class Untracked extends Error {}

/** Every table and view that a SELECT reads, as `table` or `database.table`. */
export function sourcesOf(tokens: Token[], isTable: (name: string) => boolean): string[] {
  const [sources, own] = [[] as string[], new Set(['dual'])];
  const visit = (list: Token[], isFrom: boolean) => {
    let [isSelect, isSource, isWith] = [false, isFrom, false];
    for (const [at, token] of list.entries()) {
      const [before, next, name] = [list[at - 1], list[at + 1], nameOf(token)];
      const keyword = token.type === 'name' || is(before, '.') ? '' : (token.text ?? '');
      if (IMPURE.has(keyword)) throw new Untracked(`its SQL has ${keyword.toUpperCase()}`);
      const defines = isWith && name !== undefined && is(before, 'with', 'recursive', ',');
      if (defines) own.add(name);
      else if (name && next?.type === 'group') checkCall(name, keyword, next.tokens);

      if (token.type === 'group') visit(token.tokens, isSource);
      else if (isSource && !is(token, 'select', 'with', 'lateral', 'table')) {
        sources.push(is(next, '.') ? `${name}.${nameOf(list[at + 2])}` : String(name));
      }
      if (keyword === 'select' || keyword === 'with') isWith = !(isSelect = keyword === 'select');
      if (keyword === 'with' || ENDS_FROM.has(keyword)) isFrom = false;
      // In EXTRACT(x FROM y) and its like there is no SELECT.
      if (keyword === 'from' && isSelect) isFrom = true;
      isSource =
        (isFrom && ['from', 'join', 'straight_join', 'lateral', ','].includes(keyword)) ||
        keyword === 'table' ||
        (keyword === 'in' && next?.type !== 'group' && !is(next, 'boolean', 'natural'));
    }
  };
  visit(tokens, false);
  // A common table expression may hide a table of its name from only a part of the statement.
  return sources.filter((name) => isTable(name) || !own.has(name));
}

function checkCall(name: string, keyword: string, args: Token[]): void {
  // SQLite's date() and date('now') are today.
  const isToday =
    keyword === 'date' &&
    (args.length === 0 || args.some((it) => it.type === 'value' && /now/i.test(String(it.value))));
  if (isToday || !PURE.has(keyword)) throw new Untracked(`its SQL calls ${name}()`);
}
