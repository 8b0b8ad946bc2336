import { connect, Socket } from 'node:net';
import type { Connection, Pool, PoolConnection } from 'mysql2';
import type { Address, MysqlLocation } from '../common/index.js';

// All that touches what mysql2 keeps private. Its version is pinned.

/** Ends a connection whatever it is doing; all that waits on it fails with the reason. */
export function sever(connection: Connection, reason: Error): void {
  // destroy() alone closes only our half, and leaves queued commands waiting.
  streamOf(connection).destroy(reason);
}

export const streamOf = (connection: Connection) =>
  (connection as unknown as { stream: Socket }).stream;

/** mysql2 gives TLS no name for an IP address, and Node then checks for "localhost" unless told. */
export const socketNamed =
  ({ host, port, socketPath }: MysqlLocation) =>
  () => {
    const target = socketPath ? { path: socketPath } : { host, port };
    return Object.assign(connect({ ...target, noDelay: true, keepAlive: true }), { _host: host });
  };

/** For a server that is still to be found. TLS checks the name in the connection's own `config`. */
export const socketTo =
  (find: () => Promise<Address>) =>
  ({ config }: { config: object }) => {
    const socket = new Socket().setNoDelay().setKeepAlive(true);
    find().then(
      (address) => {
        if (socket.destroyed) return;
        Object.assign(config, address);
        Object.assign(socket.connect(address), { _host: address.host });
      },
      (error: unknown) => socket.destroy(error as Error),
    );
    return socket;
  };

/** Holds a connection back while `prepare` works on it. mysql2's own events cannot wait. */
export function gate(
  pool: Pool,
  prepare: (connection: PoolConnection) => Promise<void> | undefined,
): void {
  const take = pool.getConnection.bind(pool);
  pool.getConnection = (give) => {
    take((error, connection) => {
      const pass = () => void give(null, connection);
      const refuse = (reason: unknown) => {
        discard(connection);
        give(reason as Error, undefined as never);
      };
      if (error) give(error, connection);
      else if (!prepare(connection)?.then(pass, refuse)) pass();
    });
  };
}

/** Severs a connection, and frees its place in the pool at once. */
export function discard(connection: PoolConnection): void {
  sever(connection, new Error('the connection was given up'));
  connection.destroy();
}
