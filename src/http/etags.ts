import type { IncomingHttpHeaders } from 'node:http';
import { CACHE_STATUS, type Level } from '#cache';
import type { Representation } from './json.js';
import type { Answer } from './server/send.js';

/** Our digest, and what a proxy that compresses has put after it, such as Apache's `-gzip`. */
const SUFFIXED = /^([\w-]{20})[-+;:].+$/;

/**
 * The opaque parts of the tags in an If-Match or If-None-Match header. Quotes may be left off.
 * A weak tag counts in full: we give none, so a proxy made it of a strong one when it compressed.
 */
export function parseEtags(header: string): string[] {
  return header.split(',').map((tag) =>
    tag
      .trim()
      .replace(/^W\/|"/g, '')
      .replace(SUFFIXED, '$1'),
  );
}

export function matchesEtag(header: string, etag: string): boolean {
  if (header === etag) return true;
  return parseEtags(header).some((tag) => tag === '*' || `"${tag}"` === etag);
}

/** The answer to a cached read: 304 if the client has it, or else in full. */
export function cachedAnswer(
  request: IncomingHttpHeaders,
  { view, body, length, etag }: Representation,
  level: Level | 'none',
  cacheControl: string,
): Answer {
  const headers: Answer['headers'] = {
    etag,
    'cache-control': cacheControl,
    'cache-status': CACHE_STATUS[level],
  };
  const known = request['if-none-match'];
  if (known !== undefined && matchesEtag(known, etag)) return { status: 304, headers };
  if (view) headers['content-type'] = view.type;
  headers['content-length'] = length;
  if (view?.headers) Object.assign(headers, view.headers);
  return { status: 200, headers, body };
}
