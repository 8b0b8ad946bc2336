import { randomBytes } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { statSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { Logger } from '@nestjs/common';
import { digest, type DatabaseLocation } from '../common/index.js';
import type { Connections } from './connections.js';
import { DIALECTS, SERVER } from './dialect.js';
import { DatabaseFault } from './faults.js';
import type { Primary } from './primary.js';
import { sql, type Sql } from './sql.js';
import { LEADS_GROUP, READ_ONLY } from './topology.js';

const READ_ONLY_SERVER = -1;

const stateOf = (isReadOnly: Sql, actual: Sql | bigint) =>
  sql`CONCAT_WS(' ', CASE WHEN ${isReadOnly} THEN ${BigInt(READ_ONLY_SERVER)} ELSE ${actual} END, server, deployment)`;

/** A group counts as one server, or an instance that starts after an election would see a copy. */
const GROUP_STATE = stateOf(
  sql`@@read_only OR NOT ${LEADS_GROUP}`,
  sql`CRC32(@@group_replication_group_name)`,
);

/** The server that answered; the one that the deployment was last known on, or 0; and its name. */
function parseState(state: string) {
  const [, actual, stored, deployment = ''] = /^(\S+) (\S+) (.*)/.exec(state) ?? [];
  return { actual: Number(actual), stored: Number(stored), deployment };
}

type ServerState = ReturnType<typeof parseState>;

/**
 * Which deployment this database is, and on which server. A copy holds the same log as its source,
 * and a restore an earlier part of it, so the log alone cannot tell.
 */
export class Identity extends EventEmitter<{ changed: [] }> {
  /** Starts every Redis key and channel, so that deployments can share a Redis. */
  namespace = '';
  /** Changes when the server restarts or is replaced, or the tables are restored. */
  generation = '';

  /** The number of the very server that answers, whether or not it is in a group. */
  private readonly own: Sql | bigint;
  private readonly ownState: Sql;
  private server?: number;
  private deployment = '';
  /** From a sign of change until the next `refresh`. */
  private doubtful = true;
  private readonly logger = new Logger('Database');

  constructor(
    private readonly location: DatabaseLocation,
    private readonly tables: string[],
    private readonly control: Connections,
    private readonly primary: Primary,
  ) {
    super();
    const { readOnly } = DIALECTS[location.engine];
    // A copy of a file has another inode.
    const inodeOf = (file: string) => (file === ':memory:' ? 0 : statSync(file).ino);
    this.own =
      location.engine === 'sqlite' ? BigInt(crc32(String(inodeOf(location.file)))) : SERVER;
    this.ownState = stateOf(readOnly, this.own);
    primary.on('changed', () => this.doubt());
  }

  /** What each poll selects from `change_clock` for `check`. As one column, it costs the least. */
  get state(): Sql {
    return this.primary.group ? GROUP_STATE : this.ownState;
  }

  /** Throws unless the server is the writable one that `refresh` found. */
  check(selected: string): void {
    const state = parseState(selected);
    this.refuseReadOnly(state);
    if (state.actual !== this.server) this.primary.disconnect('the server was replaced');
    if (state.actual !== this.server || state.stored !== this.server) this.doubt();
    if (this.doubtful) throw new DatabaseFault('unreachable', 'the server or its tables changed');
    if (state.deployment !== this.deployment) this.adopt(state.deployment);
  }

  async refresh(): Promise<void> {
    let state = await this.read();
    if (state.stored !== state.actual || state.actual !== (this.server ?? state.actual)) {
      await this.record(state);
      state = await this.read();
    }
    const found = digest(`${state.actual} ${state.generation}`).slice(0, 10);
    if (found !== this.generation) this.doubt();
    [this.server, this.generation, this.doubtful] = [state.actual, found, false];
    this.adopt(state.deployment);
  }

  private async read() {
    const generation = DIALECTS[this.location.engine].generation(['change_clock', ...this.tables]);
    const [row] = await this.control.read<{ state: string; own: unknown; generation: unknown }>(
      sql`SELECT ${this.state} AS state, ${this.own} AS own, ${generation} AS generation FROM change_clock`,
    );
    if (!row) throw new DatabaseFault('unreachable', 'the table change_clock has no row');
    const state = {
      ...parseState(row.state),
      own: Number(row.own),
      generation: String(row.generation),
    };
    this.refuseReadOnly(state);
    return state;
  }

  /**
   * A running instance that finds another server has followed a failover, and brings its
   * deployment along. One that starts there cannot rule out a copy, so it begins a new one.
   */
  private async record({
    actual,
    stored,
    deployment,
    own,
  }: ServerState & { own: number }): Promise<void> {
    this.doubt();
    const isStarting = this.server === undefined;
    // A server that has formed a group is no copy of itself.
    const isCopy = isStarting && stored !== 0 && stored !== own;
    const unlessRecorded = isStarting ? sql`WHERE server = ${stored}` : sql``;
    const name = isCopy ? randomBytes(6).toString('hex') : this.deployment || deployment;
    await this.control.transaction((transaction) =>
      transaction.commit([
        sql`UPDATE change_clock SET server = ${actual}, deployment = ${name} ${unlessRecorded}`,
      ]),
    );

    if (isCopy) {
      this.logger.warn(
        'This database was last used on another server. It is taken for a copy, and shares nothing in Redis with its source, unless a running instance follows it here.',
      );
    }
  }

  private adopt(deployment: string): void {
    this.deployment = deployment;
    // The name tells a database from a copy of it on the same server.
    const name = this.location.engine === 'mysql' ? this.location.database : '';
    this.namespace = `numinfo:${digest(deployment + name).slice(0, 10)}`;
  }

  private refuseReadOnly({ actual }: ServerState): void {
    if (actual !== READ_ONLY_SERVER) return;
    this.primary.disconnect(READ_ONLY);
    this.doubt();
    throw new DatabaseFault('unreachable', READ_ONLY);
  }

  private doubt(): void {
    if (this.doubtful) return;
    this.doubtful = true;
    this.emit('changed');
  }
}
