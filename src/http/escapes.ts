import type { IncomingMessage } from 'node:http';
import { invalid } from '../common/index.js';

export const BAD_URL = invalid(
  'url',
  'must be percent-encoded UTF-8: write % as %25, a space as %20 and é as %C3%A9',
);

const ESCAPE = /%[\da-f]{2}/i;

/** Undefined unless the text is percent-encoded UTF-8. */
export function unescaped(text: string): string | undefined {
  try {
    return decodeURIComponent(text);
  } catch {
    return undefined;
  }
}

/** Fastify leaves a value that it cannot decode as it is, so `a%20100%` would name another key. */
export function hasBrokenQuery({ url = '' }: IncomingMessage): boolean {
  const start = url.indexOf('?');
  if (start < 0) return false;
  const parts = url.slice(start).split('&');
  return parts.some((part) => ESCAPE.test(part) && unescaped(part) === undefined);
}
