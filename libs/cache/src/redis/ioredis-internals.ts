import { isIP, type Socket } from 'node:net';
import { checkServerIdentity, type ConnectionOptions } from 'node:tls';
import { AbstractConnector } from 'ioredis';
import type { RedisLocation } from '../common/index.js';

// All that touches what ioredis keeps private. Its version is pinned.

export interface TlsOptions extends ConnectionOptions {
  onSocketError: (error: Error) => void;
}

interface Connector {
  options?: { tls?: Partial<TlsOptions> };
  watchedStream?: Socket;
}

// ioredis listens for one error on a socket. TLS can report several, and the second would end the
// process. No option reaches the sockets that Cluster and Sentinel open for themselves.
Object.defineProperty(AbstractConnector.prototype, 'stream', {
  configurable: true,
  get(this: Connector) {
    return this.watchedStream;
  },
  set(this: Connector, stream: Socket | undefined) {
    this.watchedStream = stream;
    const listener = this.options?.tls?.onSocketError;
    if (listener) stream?.on('error', listener);
  },
});

/**
 * TLS for one node, or for whichever is dialled. Its certificate may also be for a host in the URL:
 * managed services announce their nodes by address, and certify only the name that they hand out.
 */
export function tlsOptions(
  { tls, nodes }: RedisLocation,
  onSocketError: (error: Error) => void,
  host?: string,
): TlsOptions | undefined {
  if (!tls) return undefined;
  const seeds = nodes.map((node) => node.host);
  return {
    ...tls,
    onSocketError,
    // Node sends no name unless told, and proxies route by it.
    servername: host && [host, ...seeds].find((each) => !isIP(each)),
    checkServerIdentity: (dialled, certificate) => {
      const faultFor = (name: string) => checkServerIdentity(name, certificate);
      return seeds.every(faultFor) ? faultFor(host ?? dialled) : undefined;
    },
  };
}
