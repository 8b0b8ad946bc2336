import { invalid, sql, type Sql, type Tag } from '#cache';
import { filterTag, hasPrefix, prefixesOf, targetTag } from '../keys.js';
import type { SubjectDto } from './history.dto.js';

/** Whose history is asked for: one key's, or a prefix's. */
export interface Subject {
  /** The key or the prefix. */
  text: string;
  isKey: boolean;
  where: Sql;
  /** Every write to one of its counters names this. */
  tag: Tag;
  /** Its name among the totals, if they are kept for it. */
  scope?: string;
}

/** A change adds to the totals of its key, and of that key's whole prefixes. */
export const scopesOf = (key: string) => [`=${key}`, ...prefixesOf(key).map((each) => `*${each}`)];

export function subjectOf({ key, prefix }: SubjectDto): Subject {
  if (key !== undefined && prefix === undefined) {
    const where = sql`info_key = ${key}`;
    return { text: key, isKey: true, where, tag: targetTag(key), scope: `=${key}` };
  }
  if (prefix === undefined || key !== undefined) {
    throw invalid('key', 'or prefix must be given, and not both');
  }
  const scope = prefixesOf(prefix).at(-1) === prefix ? `*${prefix}` : undefined;
  return { text: prefix, isKey: false, where: hasPrefix(prefix), tag: filterTag(prefix), scope };
}
