import { connect } from 'node:net';
import type { PoolOptions } from 'mysql2';
import type { MysqlLocation } from '../config/index.js';
import { READ_DEADLINE_MS } from './connections.js';

/** mysql2 gives TLS no name for an IP address, and Node then checks for "localhost" unless told. */
const socketNamed = (host: string, port: number) => () =>
  Object.assign(connect({ host, port, noDelay: true, keepAlive: true }), { _host: host });

export function poolOptions(location: MysqlLocation) {
  const { host, port, user, password, database, tls, allowPublicKeyRetrieval } = location;
  return {
    host,
    port,
    user,
    password,
    database,
    ssl: tls && { ...tls, verifyIdentity: true },
    stream: tls && socketNamed(host, port),
    allowPublicKeyRetrieval,
    charset: 'utf8mb4_general_ci',
    connectTimeout: READ_DEADLINE_MS,
    queueLimit: 1000,
    trace: false,
  } satisfies PoolOptions;
}
