import { EventEmitter } from 'node:events';
import type { Pool, PoolConnection } from 'mysql2';
import { withDeadline, type Address, type DatabaseLocation } from '../common/index.js';
import { LOAD_DEADLINE_MS } from './connections.js';
import { findPrimary } from './discovery.js';
import { DatabaseFault } from './faults.js';
import { askerOf } from './mysql-connection.js';
import { gate, sever, socketTo, streamOf } from './mysql2-internals.js';
import { Sql } from './sql.js';
import { examine, type Ask, type Purpose, type Server } from './topology.js';

/**
 * Keeps the connections of all pools on one run of one writable server. After a switchover, old
 * connections still reach the old server, and would read there what the new one has replaced.
 */
export class Primary extends EventEmitter<{ changed: [] }> {
  /** Names the server and its start. */
  run?: string;
  /** The name of its replication group. */
  group?: string;
  /** Where the location lists servers: makes a socket to the one that is the primary. */
  readonly stream?: ReturnType<typeof socketTo>;

  private readonly connections = new Set<PoolConnection>();

  constructor(
    location: DatabaseLocation,
    private readonly purpose: Purpose = 'serve',
  ) {
    super();
    if (location.engine !== 'mysql' || !location.servers) return;
    const { servers } = location;
    // No answer is kept: a primary that has since been cut off would hold a new connection up.
    let search: Promise<Address> | undefined;
    const check = (ask: Ask) => this.examine(ask);
    const find = () => findPrimary(location, servers, check).finally(() => (search = undefined));
    this.stream = socketTo(() => (search ??= find()));
  }

  /** The pool then gives out only connections that have run `setup` and reach the primary. */
  manage(pool: Pool, setup: string[], isWanted = () => true): void {
    const late = () => new DatabaseFault('unreachable', 'the database did not answer in time');
    const prepare = (connection: PoolConnection) =>
      isWanted() && !this.connections.has(connection)
        ? withDeadline(this.admit(connection, setup), LOAD_DEADLINE_MS, late)
        : undefined;
    gate(pool, prepare);
  }

  /** For an application's own pool: its loaders answer when the cache cannot, as in an election. */
  manageInGroup(pool?: Pool): void {
    if (pool) this.manage(pool, [], () => this.group !== undefined);
  }

  /** A server can join a cluster, or leave its group, under connections that are open. */
  async recheck(ask: Ask): Promise<void> {
    const { group } = await this.examine(ask);
    if (group !== this.group) this.leave('the server has joined or left a group');
  }

  /** The next connections go wherever the primary is by then. */
  disconnect(reason: string): void {
    for (const connection of this.connections) sever(connection, new Error(reason));
    this.connections.clear();
  }

  private async admit(connection: PoolConnection, setup: string[]): Promise<void> {
    const ask = askerOf(connection);
    for (const statement of setup) await ask(new Sql(statement));
    const { run, group } = await this.examine(ask);
    if (this.run !== undefined && (run !== this.run || group !== this.group)) {
      this.leave('the database has restarted or moved to another server');
    }
    [this.run, this.group] = [run, group];
    this.connections.add(connection);
    streamOf(connection).once('close', () => this.connections.delete(connection));
  }

  private async examine(ask: Ask): Promise<Server> {
    const server = await examine(ask, this.purpose, this.stream !== undefined);
    if (!server.objection) return server;
    if (server.run === this.run) this.leave(server.objection);
    throw new DatabaseFault('unreachable', server.objection);
  }

  private leave(reason: string): void {
    this.disconnect(reason);
    this.emit('changed');
  }
}
