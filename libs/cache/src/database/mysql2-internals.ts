import { connect, type Socket } from 'node:net';
import type { PoolConnection } from 'mysql2';
import type { MysqlLocation } from '../common/index.js';

// All that touches what mysql2 keeps private. Its version is pinned.

/** Ends a connection whatever it is doing; all that waits on it fails with the reason. */
export function sever(connection: PoolConnection, reason: Error): void {
  // destroy() alone closes only our half, and leaves queued commands waiting.
  streamOf(connection).destroy(reason);
}

export const streamOf = (connection: PoolConnection) =>
  (connection as unknown as { stream: Socket }).stream;

/** mysql2 gives TLS no name for an IP address, and Node then checks for "localhost" unless told. */
export const socketNamed =
  ({ host, port, socketPath }: MysqlLocation) =>
  () => {
    const target = socketPath ? { path: socketPath } : { host, port };
    return Object.assign(connect({ ...target, noDelay: true, keepAlive: true }), { _host: host });
  };

/** Severs a connection, and frees its place in the pool at once. */
export function discard(connection: PoolConnection): void {
  sever(connection, new Error('the connection was given up'));
  connection.destroy();
}
