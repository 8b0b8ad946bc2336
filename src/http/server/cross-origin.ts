import type { IncomingMessage, ServerResponse } from 'node:http';
import cors from 'cors';
import type { Settings } from '../../config/index.js';

import type { Listener } from './admission.js';
import type { Unsent } from './send.js';

export type CrossOrigin = (response: Unsent) => void;

/** Cookies mean nothing here, so no answer is shown to a request with credentials. */
const RULES = {
  methods: 'GET, HEAD, POST, PUT, PATCH, DELETE',
  exposedHeaders: 'ETag, Cache-Status, Location, Retry-After, Idempotent-Replayed, *',
  maxAge: 7200,
};

const INCREMENT = /^[^?]*\/v1\/num-infos\/key\/[^/?]+\/increment\/?(\?|$)/;

/**
 * `sendBeacon` asks first if its body is typed as JSON, and always with credentials. Any page can
 * send the same increment as plain text without asking, so a yes allows nothing new.
 */
const allowBeacon = cors({
  origin: true,
  credentials: true,
  methods: 'POST',
  allowedHeaders: 'content-type',
  maxAge: RULES.maxAge,
});

const isBeaconPreflight = ({ method, url = '', headers }: IncomingMessage) =>
  method === 'OPTIONS' &&
  headers['access-control-request-method'] === 'POST' &&
  headers['access-control-request-headers'] === 'content-type' &&
  INCREMENT.test(url);

const next = () => undefined;

/**
 * Sets CORS and Vary ahead of everything else, so that hits, errors, event streams and refusals in
 * an overload all get the same headers. It ends only a preflight, which must have Node's response.
 */
export function crossOrigin(settings: Settings): CrossOrigin {
  const { corsOrigins, publicIncrementPrefixes } = settings;
  const setHeaders = headerSetter(settings);
  const takesBeacons = ({ headers: { origin = '' } }: IncomingMessage) =>
    publicIncrementPrefixes.length > 0 || corsOrigins.includes(origin);

  return (unsent) => {
    const [request, response] = [unsent.req, unsent as ServerResponse];
    if (isBeaconPreflight(request) && takesBeacons(request)) allowBeacon(request, response, next);
    else setHeaders?.(request, response);
  };
}

/** None where nothing is public to read and no origin is allowed. */
function headerSetter({
  corsOrigins,
  publicReadPrefixes,
  apiKeys,
}: Settings): Listener | undefined {
  if (corsOrigins.length === 0 && publicReadPrefixes.length === 0) return undefined;

  const hasKeys = apiKeys.length > 0;
  const listed = cors({ ...RULES, origin: corsOrigins.length > 0 && corsOrigins });
  const anyone = corsOrigins.includes('*') ? cors({ ...RULES, origin: '*' }) : listed;
  // Without keys, a request with no Origin is the local user's, and its answer is for no page.
  const isForAnyone = ({ headers }: IncomingMessage) => hasKeys || headers.origin !== undefined;

  return (request, response) => {
    // The header that tells callers apart.
    response.setHeader('vary', hasKeys ? 'Authorization' : 'Origin');
    (isForAnyone(request) ? anyone : listed)(request, response, next);
  };
}
