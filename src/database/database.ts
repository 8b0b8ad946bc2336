import { Logger, type OnApplicationShutdown } from '@nestjs/common';
import { digest } from '../common/index.js';
import type { DatabaseLocation } from '../config/index.js';
import { atStart } from './at-start.js';
import type { Connections } from './connections.js';
import { DIALECTS, type Dialect } from './dialect.js';
import { migrate, type Migration } from './migrate.js';
import { MysqlConnections } from './mysql.js';
import { sql } from './sql.js';
import { SqliteConnections } from './sqlite.js';

/** A migrated database, with the connections that the service's own SQL runs on. */
export class Database implements OnApplicationShutdown {
  readonly dialect: Dialect;
  /** For transactions that may wait on rows. */
  readonly writes: Connections;
  /** For polls and heartbeats, which must never queue behind those. */
  readonly control: Connections;
  /** L: how long a poll lets its member read without asking again. */
  leaseMs = 0;
  /** Starts every Redis key and channel, so that deployments can share a Redis. */
  namespace = '';
  /** Whether this start ran a migration that a module brought. */
  ranModuleMigrations = false;

  private readonly logger = new Logger('Database');

  private constructor(readonly location: DatabaseLocation) {
    this.dialect = DIALECTS[location.engine];
    if (location.engine === 'sqlite') {
      this.writes = this.control = new SqliteConnections(location.file);
    } else {
      this.writes = new MysqlConnections(location, 8);
      this.control = new MysqlConnections(location, 4);
    }
  }

  static async open(location: DatabaseLocation, migrations: Migration[] = []): Promise<Database> {
    const ran = await migrate(location, migrations);
    const database = new Database(location);
    for (const name of ran) database.logger.log(`Ran the migration ${name}`);
    const nameOf = (Each: Migration) => new Each().name ?? Each.name;
    database.ranModuleMigrations = migrations.some((each) => ran.includes(nameOf(each)));
    await atStart(() => database.readClock());
    if (location.engine === 'mysql') await atStart(() => database.warnIfUnsynced());
    return database;
  }

  async onApplicationShutdown(): Promise<void> {
    await Promise.all([...new Set([this.writes, this.control])].map((each) => each.close()));
  }

  private async readClock(): Promise<void> {
    const [clock] = await this.control.read<{ lease_ms: number; deployment: string }>(
      sql`SELECT lease_ms, deployment FROM change_clock`,
    );
    if (!clock) throw new Error('The table change_clock has lost its row.');
    this.leaseMs = clock.lease_ms;
    // The name tells a database from a copy of it on the same server.
    const name = this.location.engine === 'mysql' ? this.location.database : '';
    this.namespace = `numinfo:${digest(clock.deployment + name).slice(0, 10)}`;
  }

  private async warnIfUnsynced(): Promise<void> {
    const [server] = await this.control.read<{ flush: number; binlog: number; sync: number }>(
      sql`SELECT @@innodb_flush_log_at_trx_commit AS flush, @@log_bin AS binlog, @@sync_binlog AS sync`,
    );
    const warn = (setting: string) => {
      this.logger.warn(
        `${setting} is not 1, so a crash of the database can lose acknowledged writes`,
      );
    };
    if (server?.flush !== 1 && server?.flush !== 3) warn('innodb_flush_log_at_trx_commit');
    if (server?.binlog && server.sync !== 1) warn('sync_binlog');
  }
}
