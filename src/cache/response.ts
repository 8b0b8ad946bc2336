import type { IncomingHttpHeaders } from 'node:http';
import { matchesEtag, represent, type Representation, type View } from '../http/index.js';
import type { Level, Query, Read } from './query.js';

const CACHE_STATUS: Record<Level, string> = {
  memory: 'numinfo; hit; detail=memory',
  redis: 'numinfo; hit; detail=redis',
  database: 'numinfo; fwd=miss; detail=database',
};

/** All that decides the answer to one URL, once the caller is let in. */
export interface CachedRoute {
  query: Query<unknown>;
  view: View;
}

export interface CachedResponse {
  status: number;
  headers: Record<string, string>;
  body?: string;
}

/** The response to a cached read. The interceptor and the shortcut both send what this makes. */
export function responseTo(
  request: IncomingHttpHeaders,
  { query, view }: CachedRoute,
  { entry, level }: Read<unknown>,
  isPrivate: boolean,
): CachedResponse {
  if (entry.value === null && query.absence) throw query.absence();
  let made = entry.memo as Representation | undefined;
  if (made?.view !== view) entry.memo = made = represent(entry.value, view);

  const headers: Record<string, string> = {
    etag: made.etag,
    'cache-control': isPrivate ? 'private, no-cache' : 'no-cache',
    'cache-status': CACHE_STATUS[level],
  };
  const known = request['if-none-match'];
  if (known !== undefined && matchesEtag(known, made.etag)) return { status: 304, headers };
  headers['content-type'] = view.type;
  headers['content-length'] = made.length;
  return { status: 200, headers, body: made.body };
}
