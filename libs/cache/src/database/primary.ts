import { EventEmitter } from 'node:events';
import type { PoolConnection, RowDataPacket } from 'mysql2';
import { SERVER_RUN } from './dialect.js';
import { sever, streamOf } from './mysql2-internals.js';

export const READ_ONLY = 'the server is read-only, so it is not the primary';

/**
 * Keeps the connections of all pools on one run of one writable server. After a switchover, old
 * connections still reach the old server, and would read there what the new one has replaced.
 */
export class Primary extends EventEmitter<{ changed: [] }> {
  /** Names the server and its start. */
  run?: string;
  private readonly connections = new Set<PoolConnection>();

  /** Call it before the connection's first query, which then fails if the server is read-only. */
  admit(connection: PoolConnection): void {
    const question = `SELECT @@read_only AS read_only, ${SERVER_RUN.text} AS run`;
    connection.query<RowDataPacket[]>(question, (error, rows) => {
      const server = error ? undefined : rows[0];
      if (!server || Number(server.read_only) !== 0) {
        sever(connection, error ?? new Error(READ_ONLY));
        return;
      }
      const run = String(server.run);
      if (this.run !== undefined && run !== this.run) {
        this.disconnect('the database has restarted or moved to another server');
        this.emit('changed');
      }
      this.run = run;
      this.connections.add(connection);
      streamOf(connection).once('close', () => this.connections.delete(connection));
    });
  }

  /** The next connections go wherever the database's address leads by then. */
  disconnect(reason: string): void {
    for (const connection of this.connections) sever(connection, new Error(reason));
    this.connections.clear();
  }
}
