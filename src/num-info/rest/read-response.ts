import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { Problem, type Presence, type Read } from '#cache';
import type { Caller } from '../../access/index.js';
import {
  cachedAnswer,
  matchesEtag,
  represent,
  type Answer,
  type Representation,
  type View,
} from '../../http/index.js';
import { checkValue, type CounterQuery } from '../read/counter-query.js';

/** All that decides the answer to one URL, once the caller is let in. */
export interface ReadRequest {
  query: CounterQuery<unknown>;
  view: View;
}

function cacheControlFor(caller: Caller): string {
  if (caller.key !== undefined) return 'private, no-cache';
  const seconds = caller.guest?.maxAgeSeconds;
  return seconds ? `public, max-age=${seconds}, must-revalidate` : 'no-cache';
}

/** The interceptor and the fast path both send what this makes. */
export function readResponse(
  request: IncomingHttpHeaders,
  { query, view }: ReadRequest,
  { entry, level }: Read<unknown>,
  caller: Caller,
): Answer {
  checkValue(query, entry.value, caller);
  let made = entry.memo as Representation | undefined;
  if (made?.view !== view) entry.memo = made = represent(entry.value, view);
  const wanted = request['if-match'];
  if (wanted !== undefined && !matchesEtag(wanted, made.etag)) {
    throw new Problem('precondition_failed', 'The answer no longer has the ETag in If-Match.');
  }
  return cachedAnswer(request, made, level, cacheControlFor(caller));
}

export const presenceOf =
  ({ socket }: IncomingMessage): Presence =>
  () =>
    socket.writable;
