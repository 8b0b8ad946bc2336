import { Problem, sql, tableTag, tag, type Sql, type Tag } from '#cache';
import { checked, identifier, integer } from '../common/index.js';

/** A counter's id or its key. */
export type Target = number | string;

const ID = integer(0, Number.MAX_SAFE_INTEGER);

export const idOf = (input: unknown) => checked(ID, 'id', input) as number;
export const keyOf = (input: unknown) => checked(identifier, 'info_key', input) as string;
export const targetOf = (input: unknown): Target =>
  typeof input === 'number' ? idOf(input) : keyOf(input);

export function notFound(target: Target): Problem {
  return typeof target === 'number'
    ? new Problem('not_found', `No counter has the id ${target}.`)
    : new Problem('not_found', `No counter has the key "${target}".`, { info_key: target });
}

/** The index in which a prefix is one range that also holds each id and value. */
export const PREFIX_INDEX = { mysql: 'PRIMARY', sqlite: 'num_info_prefix' };

/** A range, not LIKE, so that `_` and `%` are literal. Both engines order keys by code point. */
export function hasPrefix(prefix: string, column = sql`info_key`): Sql {
  const end = successorOf(prefix);
  return end === undefined
    ? sql`${column} >= ${prefix}`
    : sql`${column} >= ${prefix} AND ${column} < ${end}`;
}

/** The least text above every text that starts with the prefix, if there is one. */
export function successorOf(prefix: string): string | undefined {
  const points = Array.from(prefix, (character) => character.codePointAt(0) ?? 0);
  while (points.at(-1) === 0x10ffff) points.pop();
  const last = points.pop();
  if (last === undefined) return undefined;
  return String.fromCodePoint(...points, last === 0xd7ff ? 0xe000 : last + 1);
}

/** Prefixes of more segments than this share their ancestor's tag. */
const MAX_DEPTH = 4;

export const TABLE = tableTag('num_info');

/** Named by a write that gives a counter an expiry. */
export const EXPIRY = tag('num_info:expiry');

export const targetName = (target: Target) =>
  typeof target === 'number' ? `num_info:id:${target}` : `num_info:key:${target}`;

export const targetTag = (target: Target): Tag => tag(targetName(target));

export const prefixTag = (prefix: string): Tag => tag(`num_info:prefix:${prefix}`);

/** "a:b:c" gives "", "a:" and "a:b:". */
export function prefixesOf(key: string): string[] {
  const prefixes = [''];
  let end = key.indexOf(':');
  while (end !== -1 && prefixes.length <= MAX_DEPTH) {
    prefixes.push(key.slice(0, end + 1));
    end = key.indexOf(':', end + 1);
  }
  return prefixes;
}

/** Every key that starts with the filter also has its longest whole prefix. */
export const filterTag = (filter: string): Tag => prefixTag(prefixesOf(filter).at(-1) ?? '');
