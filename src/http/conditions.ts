import { isUtf8 } from 'node:buffer';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { invalid, type Problem } from '#cache';
import { isRead } from './server/connection.js';

/** The headers that some routes honour. `@Operation` says which. */
export const CONDITIONS = ['Idempotency-Key', 'If-Match', 'If-None-Match'] as const;
export type Condition = (typeof CONDITIONS)[number];

/** Gives the problem with one header of a request, unless the route does what it asks. */
type Check = (
  value: string,
  request: IncomingMessage,
  honoured: readonly Condition[],
) => Problem | undefined;

const refuse = (
  name: string,
  complaint: string,
  when: (...args: Parameters<Check>) => boolean = () => true,
): [string, Check] => [
  name.toLowerCase(),
  (...args) => (when(...args) ? invalid(name, complaint) : undefined),
];

const GET_BODY = invalid('body', 'is not read on a GET: put parameters in the URL');
/** `{}`, which some clients always send, has room for no field. */
const EMPTY_BODY_BYTES = 2;

const CHECKS = new Map<string, Check>([
  ...CONDITIONS.map((name) =>
    refuse(
      name,
      'is not supported on this route, which would run regardless of it',
      (_value, _request, honoured) => !honoured.includes(name),
    ),
  ),
  // RFC 9110: If-Match takes its place.
  refuse(
    'If-Unmodified-Since',
    'is not supported, as no times are kept: send the ETag in If-Match',
    (_, { headers }) => headers['if-match'] === undefined,
  ),
  ...['X-HTTP-Method-Override', 'X-HTTP-Method', 'X-Method-Override'].map((name) =>
    refuse(
      name,
      'is not supported: send the request with the method itself',
      (value, { method }) => value.toUpperCase() !== method,
    ),
  ),
  refuse('Content-Range', 'is not supported: send the whole body'),
  refuse(
    'Content-Encoding',
    'is not supported: send the body uncompressed, without gzip or the like',
    // Some clients put a charset here, which asks for nothing.
    (value, request) => !isRead(request) && !/^(identity|utf-?8|)$/i.test(value),
  ),
  [
    'content-length',
    (value, request) =>
      isRead(request) && Number(value) > EMPTY_BODY_BYTES ? GET_BODY : undefined,
  ],
  ['transfer-encoding', (_, request) => (isRead(request) ? GET_BODY : undefined)],
]);

/** The refusal of a request that relies on something which the route would ignore. */
export function unmetCondition(
  request: IncomingMessage,
  honoured: readonly Condition[],
): Problem | undefined {
  const { headers } = request;
  for (const name in headers) {
    const problem = CHECKS.get(name)?.(String(headers[name]), request, honoured);
    if (problem) return problem;
  }
  return undefined;
}

/** The IETF draft writes the key in quotes, and most clients without. */
export function idempotencyKeyOf(headers: IncomingHttpHeaders): string | undefined {
  const key = (headers['idempotency-key'] as string | undefined)?.replace(/^"(.*)"$/, '$1');
  if (key === undefined) return undefined;
  // Node reads headers as Latin-1, in which many bytes of UTF-8 are control characters.
  const bytes = Buffer.from(key, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : key;
}
