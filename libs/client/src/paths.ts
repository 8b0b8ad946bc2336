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

export function withQuery(path: string, ...parts: object[]): string {
  const pairs = parts
    .flatMap(Object.entries)
    .flatMap(([name, given]: [string, unknown]) =>
      (given === undefined ? [] : [given].flat()).map(
        (value) => `${encodeURIComponent(name)}=${encodeURIComponent(textOf(name, value))}`,
      ),
    );
  return pairs.length === 0 ? path : `${path}?${pairs.join('&')}`;
}

/** `URLSearchParams` would replace a lone surrogate, and so name another key. */
function textOf(name: string, given: unknown): string {
  const value = given instanceof Date ? given.toJSON() : given;
  if (typeof value === 'number' || typeof value === 'bigint') return String(value);
  if (typeof value === 'string' && value.isWellFormed()) return value;
  throw invalid(name, 'must be well-formed text or a number');
}
