/** A proxy adds these. deploy/edge/lua/edge/caller.lua has the same list. */
export const FORWARDING_HEADERS = [
  'forwarded',
  'via',
  'x-forwarded-for',
  'x-forwarded-host',
  'x-forwarded-proto',
  'x-real-ip',
  'x-client-ip',
  'true-client-ip',
  'cf-connecting-ip',
] as const;

type Forwarding = Partial<Record<(typeof FORWARDING_HEADERS)[number], string | string[]>>;

/** Headers, or their gRPC counterparts. deploy/edge/lua/edge/caller.lua must file answers by each. */
export interface Credentials extends Forwarding {
  authorization?: string;
  host?: string;
  origin?: string;
  'sec-fetch-site'?: string;
  'sec-fetch-mode'?: string;
}

/** All that a caller is judged by. Node's HTTP request is one. */
export interface Sender {
  headers: Credentials;
  socket: { remoteAddress?: string };
}

const FORWARDING = new Set<string>(FORWARDING_HEADERS);
const LOOPBACK_PEER = /^(::1$|(::ffff:)?127\.)/;

/** Why the request may come from another machine, if it may. */
export function signOfRemote({ headers, socket }: Sender): string | undefined {
  // A connection that has been reset has no address.
  if (!LOOPBACK_PEER.test(socket.remoteAddress ?? '')) return 'does not come from loopback';
  for (const name in headers) {
    if (FORWARDING.has(name)) return `was forwarded by a proxy (it has the header ${name})`;
  }
  return undefined;
}
