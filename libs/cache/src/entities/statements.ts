/** What a statement can do. Whatever is not known to be safe is `other`. */
export type StatementKind = 'read' | 'write' | 'schema' | 'transaction' | 'other';

const VERBS: [StatementKind, RegExp][] = [
  ['read', /^(select|values|table|show|describe|explain|pragma|set|with)$/],
  ['write', /^(insert|update|delete|replace|load)$/],
  ['schema', /^(create|alter|drop|truncate|rename|optimize)$/],
  ['transaction', /^(begin|start|commit|end|rollback|savepoint|release)$/],
];

// MySQL runs what stands in /*! */, so that is not skipped.
const PREAMBLE = /[\s(;]+|(?:--|#).*|\/\*(?!M?!)[^]*?\*\//y;
const WRITES = /\b(?:insert|replace)\b(?!\s*\()|\bdelete\b|(?<!\bfor )\bupdate\b/i;
const CHANGES_COMMITS =
  /\b(autocommit|completion_type|statement|transaction|password)\b|isolation/i;

export function kindOf(statement: string): StatementKind {
  let start = (PREAMBLE.lastIndex = 0);
  while (PREAMBLE.test(statement)) start = PREAMBLE.lastIndex;
  const verb = /^[a-z]*/.exec(statement.slice(start, start + 10).toLowerCase())?.[0] ?? '';
  if (verb === 'set' && CHANGES_COMMITS.test(statement)) return 'transaction';
  // These may lead up to a write. Taking a read for one costs only cache misses.
  if (/^(with|explain|describe)$/.test(verb) && WRITES.test(statement)) return 'write';
  return VERBS.find(([, verbs]) => verbs.test(verb))?.[0] ?? 'other';
}

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}_$]+/gu) ?? [];

/** The tables whose names occur in the text. It may find too many, and never too few. */
export function mentioned(text: string, tables: Iterable<string>): string[] {
  const words = new Set(wordsOf(text));
  return [...tables].filter((table) => wordsOf(table).every((word) => words.has(word)));
}

/** The names that follow FROM or JOIN. It may find too few. */
export function sourcesOf(statement: string): string[] {
  const sources = statement.matchAll(/\b(?:from|join)\s+[`"]?([\p{L}\p{N}_$-]+)/giu);
  return [...sources].map(([, name = '']) => name.toLowerCase());
}
