import { tableTag, tag, type Tag } from '../changes/index.js';
import type { Target } from './keys.js';

/** Prefixes of more segments than this share their ancestor's tag. */
const MAX_DEPTH = 4;

export const TABLE = tableTag('num_info');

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
