import { invalid } from './error.js';
import type { Target } from './types.js';

export const COUNTERS = '/v1/num-infos';

/** Asks for 64-bit values as strings, which `JSON.parse` does not round. */
export const INT64 = { int64: 'string' };

/** `fetch` would resolve "", "." and ".." in a path, and so reach another route. */
export function checkName(field: string, name: unknown): asserts name is string {
  const isText = typeof name === 'string' && name.isWellFormed();
  if (!isText || name === '' || name === '.' || name === '..') {
    throw invalid(field, 'must be well-formed text, and not empty, "." or ".."');
  }
}

export function segment(field: string, name: string): string {
  checkName(field, name);
  return encodeURIComponent(name);
}

export function counterPath(target: Target): string {
  if (typeof target !== 'object' || (target as unknown) === null) {
    return `${COUNTERS}/key/${segment('info_key', target as string)}`;
  }
  if (!Number.isSafeInteger(target.id)) throw invalid('id', 'must be a whole number');
  return `${COUNTERS}/${target.id}`;
}

/** `URLSearchParams` would replace a lone surrogate, and so name another key. */
export function withQuery(path: string, ...parts: object[]): string {
  const pairs = parts.flatMap(Object.entries).flatMap(([name, given]: [string, unknown]) =>
    (given === undefined ? [] : [given].flat()).map((value) => {
      const text = value instanceof Date ? value.toJSON() : value;
      const isScalar = ['string', 'number', 'bigint', 'boolean'].includes(typeof text);
      if (!isScalar || !String(text).isWellFormed()) {
        throw invalid(name, 'must be well-formed text or a number');
      }
      return `${encodeURIComponent(name)}=${encodeURIComponent(String(text))}`;
    }),
  );
  return pairs.length === 0 ? path : `${path}?${pairs.join('&')}`;
}
