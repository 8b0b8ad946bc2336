import mysql, { type Connection, type PoolOptions } from 'mysql2';
import type { MysqlLocation } from '../common/index.js';
import { READ_DEADLINE_MS } from './connections.js';
import { DatabaseFault } from './faults.js';
import { socketNamed } from './mysql2-internals.js';
import type { Ask } from './topology.js';

export const askerOf =
  (connection: Connection): Ask =>
  ({ text, values }) =>
    new Promise((resolve, reject) => {
      connection.query(mysql.format(text, values), (error, rows) => {
        if (error) reject(new DatabaseFault('unreachable', error));
        else resolve(rows as never);
      });
    });

export function poolOptions(location: MysqlLocation) {
  const { engine: _, servers: __, tls, ...server } = location;
  return {
    ...server,
    ...(tls && { ssl: { ...tls }, stream: socketNamed(location) }),
    charset: 'utf8mb4_general_ci',
    connectTimeout: READ_DEADLINE_MS,
    queueLimit: 1000,
    trace: false,
  } satisfies PoolOptions;
}
