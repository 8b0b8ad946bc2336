import { is, tokenize, type Statement } from './tokens.js';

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
const VERB = /(?:[\s(;]|(?:--|#)[^\n]*\n|\/\*(?!M?!)[^]*?\*\/)*([a-z]*)/iy;
const TEMPORARY = /^\s*(?:create|drop)\s+temp(?:orary)?\s/i;
const WRITES = /\b(?:insert|replace)\b(?!\s*\()|\bdelete\b|(?<!\bfor )\bupdate\b/i;

export function kindOf(statement: Statement): { kind: StatementKind; verb: string } {
  VERB.lastIndex = 0;
  const verb = VERB.exec(statement.text)?.[1]?.toLowerCase() ?? '';
  return { kind: refined(statement, verb) ?? KINDS.get(verb) ?? 'unknown', verb };
}

function refined(statement: Statement, verb: string): StatementKind | undefined {
  const { text } = statement;
  if (KINDS.get(verb) === 'schema' && !TEMPORARY.test(text)) return undefined;
  if (/;\s*\S/.test(text) && tokenize(statement)?.some((token) => is(token, ';')) !== false) {
    return 'unknown';
  }
  switch (verb) {
    case 'create':
    case 'drop':
      return 'control';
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
