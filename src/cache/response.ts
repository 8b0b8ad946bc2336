import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { Caller } from '../access/index.js';
import { Problem } from '../common/index.js';
import {
  matchesEtag,
  represent,
  type Answer,
  type Representation,
  type View,
} from '../http/index.js';
import type { Presence } from './demand.js';
import type { Level, Query, Read } from './query.js';

export const CACHE_STATUS: Record<Level, string> = {
  memory: 'numinfo; hit; detail=memory',
  redis: 'numinfo; hit; detail=redis',
  database: 'numinfo; fwd=miss; detail=database',
};

/** All that decides the answer to one URL, once the caller is let in. */
export interface CachedRoute {
  query: Query<unknown>;
  view: View;
}

/** Refuses a guest what is not public: before the read, and again once the value is known. */
export function confine(caller: Caller | undefined, query: Query<unknown>, value?: unknown): void {
  caller?.guest?.confine(query.reveals?.(value) ?? ['']);
}

function cacheControlFor(caller: Caller | undefined): string {
  if (!caller || caller.key !== undefined) return 'private, no-cache';
  const seconds = caller.guest?.maxAgeSeconds;
  return seconds ? `public, max-age=${seconds}, must-revalidate` : 'no-cache';
}

/** The response to a cached read. The interceptor and the shortcut both send what this makes. */
export function responseTo(
  request: IncomingHttpHeaders,
  { query, view }: CachedRoute,
  { entry, level }: Read<unknown>,
  caller: Caller | undefined,
): Answer {
  confine(caller, query, entry.value);
  if (entry.value === null && query.absence) throw query.absence();
  let made = entry.memo as Representation | undefined;
  if (made?.view !== view) entry.memo = made = represent(entry.value, view);

  const headers: Record<string, string> = {
    etag: made.etag,
    'cache-control': cacheControlFor(caller),
    'cache-status': CACHE_STATUS[level],
  };
  const wanted = request['if-match'];
  if (wanted !== undefined && !matchesEtag(wanted, made.etag)) {
    throw new Problem('precondition_failed', 'The answer no longer has the ETag in If-Match.');
  }
  const known = request['if-none-match'];
  if (known !== undefined && matchesEtag(known, made.etag)) return { status: 304, headers };
  headers['content-type'] = view.type;
  headers['content-length'] = made.length;
  if (view.headers) Object.assign(headers, view.headers);
  return { status: 200, headers, body: made.body };
}

export const presenceOf =
  ({ socket }: IncomingMessage): Presence =>
  () =>
    socket.writable;
