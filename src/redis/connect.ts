import { Cluster, Redis, type RedisOptions } from 'ioredis';
import type { RedisLocation } from '../config/index.js';

export type RedisClient = Redis | Cluster;

const COMMAND_TIMEOUT_MS = 500;
const SILENCE_TIMEOUT_MS = 2000;

const retryDelayMs = (attempt: number) => Math.min(attempt * 100, 500);

/** A client that fails fast, sends no command twice, and reconnects for ever. */
export function connect(location: RedisLocation): RedisClient {
  const { topology, nodes, username, password, db, tls } = location;
  const options = {
    username,
    password,
    tls,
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
    return new Cluster(nodes, {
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
    // The master that we knew has become a replica.
    reconnectOnError: (error: Error) => error.message.startsWith('READONLY'),
  };
  if (topology === 'standalone') return new Redis({ ...single, ...nodes[0] });
  return new Redis({
    ...single,
    sentinels: nodes,
    name: location.master,
    sentinelPassword: location.sentinelPassword,
    sentinelTLS: tls,
    enableTLSForSentinelMode: tls !== undefined,
    sentinelCommandTimeout: COMMAND_TIMEOUT_MS,
    sentinelRetryStrategy: retryDelayMs,
    failoverDetector: true,
    // The detector would resubscribe in that way. It is made afresh whenever the master is lost.
    sentinelReconnectStrategy: () => null,
  });
}
