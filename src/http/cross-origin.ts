import type { IncomingMessage, ServerResponse } from 'node:http';
import cors from 'cors';
import type { Settings } from '../config/index.js';
import type { Taker } from './adapter.js';

/** Cookies mean nothing here, so credentials are never allowed. */
const RULES = {
  methods: 'GET, HEAD, POST, PUT, PATCH, DELETE',
  exposedHeaders: 'ETag, Cache-Status, Location, Retry-After, Idempotent-Replayed, *',
  maxAge: 7200,
};

/**
 * Puts CORS and Vary in front of `take`, and so of Fastify too: hits, errors and event streams all
 * get the same headers. Where nothing is public and no origin is allowed, it adds nothing.
 */
export function withCrossOrigin(settings: Settings, take: Taker): Taker {
  const { corsOrigins, publicReadPrefixes, apiKeys } = settings;
  if (corsOrigins.length === 0 && publicReadPrefixes.length === 0) return take;

  const hasKeys = apiKeys.length > 0;
  const listed = cors({ ...RULES, origin: corsOrigins.length > 0 && corsOrigins });
  const anyone = corsOrigins.includes('*') ? cors({ ...RULES, origin: '*' }) : listed;
  // Without keys, a request with no Origin is the local user's, and its answer is for no page.
  const isForAnyone = ({ headers }: IncomingMessage) => hasKeys || headers.origin !== undefined;

  return (request: IncomingMessage, response: ServerResponse) => {
    // The header that tells callers apart.
    response.setHeader('vary', hasKeys ? 'Authorization' : 'Origin');
    (isForAnyone(request) ? anyone : listed)(request, response, () => undefined);
    // A preflight has been answered by now.
    return response.writableEnded || take(request, response);
  };
}
