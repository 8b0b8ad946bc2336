import { inspect } from 'node:util';
import type { FastifyRequest } from 'fastify';

/** Headers that differ between one caller's requests. Any other may be what a guard goes by. */
const INCIDENTAL = new Set([
  'accept-encoding',
  'b3',
  'cache-control',
  'cf-ray',
  'connection',
  'host',
  'if-modified-since',
  'if-none-match',
  'pragma',
  'sentry-trace',
  'traceparent',
  'tracestate',
  'x-amzn-trace-id',
  'x-cloud-trace-context',
  'x-correlation-id',
  'x-request-id',
]);

const IN_FULL = { depth: null, maxArrayLength: null, maxStringLength: null, breakLength: Infinity };

/** All that could tell one caller from another. Middleware puts its `user` on the raw request. */
export function askerOf(request: FastifyRequest): string {
  const headers = Object.entries(request.headers).filter(([name]) => !INCIDENTAL.has(name));
  const users = [request, request.raw].map((each) => (each as { user?: unknown }).user);
  return JSON.stringify([
    request.ip,
    headers,
    inspect(users, { ...IN_FULL, customInspect: false }),
  ]);
}
