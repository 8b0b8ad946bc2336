import { Cluster, Redis, type RedisOptions } from 'ioredis';
import type { RedisLocation } from '../common/index.js';
import { tlsOptions, type TlsOptions } from './ioredis-internals.js';

export type RedisClient = Redis | Cluster;

const COMMAND_TIMEOUT_MS = 500;
const SILENCE_TIMEOUT_MS = 2000;

const retryDelayMs = (attempt: number) => Math.min(attempt * 100, 500);

/**
 * A client that fails fast, sends no command twice, and reconnects for ever. Under Cluster and
 * Sentinel, `node error` tells why one connection failed.
 */
export function connect(location: RedisLocation): RedisClient {
  const client = clientOf(location, (error) => {
    if (location.topology !== 'standalone') client.emit('node error', error);
  });
  return client.on('error', ({ command }: { command?: { name: string } }) => {
    // ioredis would go on in database 0.
    if (command?.name === 'select') client.disconnect(true);
  });
}

function clientOf(location: RedisLocation, onSocketError: (error: Error) => void): RedisClient {
  const { topology, nodes, path, username, password, db } = location;
  const tlsFor = (host?: string) => tlsOptions(location, onSocketError, host);
  const nodeAt = ({ host, port }: { host: string; port: number }) => ({
    host,
    port,
    tls: tlsFor(host),
  });
  const options = {
    // Proxies and users with narrow rights may refuse the HELLO that RESP3 begins with.
    protocol: 2,
    username,
    password,
    connectTimeout: SILENCE_TIMEOUT_MS,
    socketTimeout: SILENCE_TIMEOUT_MS,
    commandTimeout: COMMAND_TIMEOUT_MS,
    disconnectTimeout: 100,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    // ioredis leaves the failure of its own SUBSCRIBE unhandled, which would end the process.
    autoResubscribe: false,
  } satisfies RedisOptions;

  if (topology === 'cluster') {
    return new Cluster(nodes.map(nodeAt), {
      // Names stay names, for their certificates' sake.
      dnsLookup: (name, found) => found(null, name),
      natMap: (address) => nodeAt(announced(address)),
      // The check fails in silence. Without it, Redis's own CLUSTERDOWN or NOPERM is logged.
      enableReadyCheck: false,
      redisOptions: options,
      enableOfflineQueue: false,
      clusterRetryStrategy: retryDelayMs,
      slotsRefreshInterval: 2000,
      // A command that lost its connection may have run.
      retryDelayOnFailover: 0,
      retryDelayOnClusterDown: 0,
    });
  }
  const single = {
    ...options,
    db,
    enableOfflineQueue: false,
    retryStrategy: retryDelayMs,
    // The master has become a replica.
    reconnectOnError: ({ message }: Error) => message.startsWith('READONLY'),
  };
  if (topology === 'standalone') return new Redis({ ...single, ...nodeAt(nodes[0]), path });
  return new Redis({
    ...single,
    sentinels: nodes,
    name: location.master,
    sentinelPassword: location.sentinelPassword,
    sentinelTLS: tlsFor(),
    enableTLSForSentinelMode: location.tls !== undefined,
    // What natMap returns for the master is passed to tls.connect, under these options.
    tls: location.tls && ({ onSocketError } as TlsOptions),
    natMap: (address) => {
      const { tls, ...node } = nodeAt(announced(address));
      return { ...node, ...tls };
    },
    sentinelCommandTimeout: COMMAND_TIMEOUT_MS,
    sentinelRetryStrategy: retryDelayMs,
    failoverDetector: true,
    // The detector would resubscribe in that way. It is made afresh whenever the master is lost.
    sentinelReconnectStrategy: () => null,
  });
}

function announced(address: string) {
  const colon = address.lastIndexOf(':');
  return { host: address.slice(0, colon), port: Number(address.slice(colon + 1)) };
}
