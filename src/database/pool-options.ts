import { connect } from 'node:net';
import type { PoolOptions } from 'mysql2';
import type { MysqlLocation } from '../config/index.js';
import { READ_DEADLINE_MS } from './connections.js';

/** mysql2 gives TLS no name for an IP address, and Node then checks for "localhost" unless told. */
const socketNamed =
  ({ host, port, socketPath }: MysqlLocation) =>
  () => {
    const target = socketPath ? { path: socketPath } : { host, port };
    return Object.assign(connect({ ...target, noDelay: true, keepAlive: true }), { _host: host });
  };

export function poolOptions(location: MysqlLocation) {
  const { host, port, socketPath, user, password, database, tls, allowPublicKeyRetrieval } =
    location;
  return {
    host,
    port,
    socketPath,
    user,
    password,
    database,
    ssl: tls && { ...tls },
    stream: tls && socketNamed(location),
    allowPublicKeyRetrieval,
    charset: 'utf8mb4_general_ci',
    connectTimeout: READ_DEADLINE_MS,
    queueLimit: 1000,
    trace: false,
  } satisfies PoolOptions;
}
