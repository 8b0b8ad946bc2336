import { Logger, type OnApplicationShutdown } from '@nestjs/common';
import {
  StartError,
  type DatabaseLocation,
  type FreshCacheOptions,
  type Migration,
} from '../common/index.js';
import type { Connections, Scans } from './connections.js';
import { DIALECTS, type Dialect } from './dialect.js';
import { atStart } from './faults.js';
import { Identity } from './identity.js';
import { MysqlConnections } from './mysql.js';
import { Primary } from './primary.js';
import { sql } from './sql.js';
import { SqliteScans } from './sqlite-scans.js';
import { SqliteConnections } from './sqlite.js';

/** A migrated database, with the connections that the service's own SQL runs on. */
export class Database implements OnApplicationShutdown {
  readonly dialect: Dialect;
  /** For transactions that may wait on rows. */
  readonly writes: Connections;
  /** For polls and heartbeats, which must never queue behind those. */
  readonly control: Connections;
  readonly scans: Scans;
  readonly primary = new Primary();
  readonly identity: Identity;
  /** L: how long a poll lets its member read without asking again. */
  leaseMs = 0;

  /** The names of all that have run, in order. */
  migrations: string[] = [];
  /** Whether this start ran a migration that a module brought. */
  ranModuleMigrations = false;

  private readonly logger = new Logger('Database');

  private constructor(
    readonly location: DatabaseLocation,
    tables: string[],
  ) {
    this.dialect = DIALECTS[location.engine];
    if (location.engine === 'sqlite') {
      this.writes = this.control = new SqliteConnections(location.file);
      this.scans = new SqliteScans(location.file);
    } else {
      const pool = (size: number) => new MysqlConnections(location, this.primary, size);
      const scans = pool(1);
      this.writes = pool(9);
      this.control = pool(4);
      this.scans = {
        read: (statement, signal) => scans.scan(statement, signal, this.control),
        close: () => scans.close(),
      };
    }
    this.identity = new Identity(location, tables, this.control, this.primary);
  }

  /** It may change, so read it at each use. */
  get namespace(): string {
    return this.identity.namespace;
  }

  static async open(options: FreshCacheOptions, migrations: Migration[]): Promise<Database> {
    const { database: location, tables } = options;
    const { ran, all } = await options.migrate(migrations);
    const database = new Database(location, tables);
    database.migrations = all;
    for (const name of ran) database.logger.log(`Ran the migration ${name}`);
    const nameOf = (Each: Migration) => new Each().name ?? Each.name;
    database.ranModuleMigrations = migrations.some((each) => ran.includes(nameOf(each)));
    try {
      if (location.engine === 'mysql') await database.checkServer();
      await atStart(() => database.readClock());
    } catch (error) {
      await database.onApplicationShutdown();
      throw error;
    }
    return database;
  }

  async onApplicationShutdown(): Promise<void> {
    await Promise.all(
      [...new Set([this.writes, this.control, this.scans])].map((each) => each.close()),
    );
  }

  private async readClock(): Promise<void> {
    await this.identity.refresh();
    const [clock] = await this.control.read<{ lease_ms: number }>(
      sql`SELECT lease_ms FROM change_clock`,
    );
    this.leaseMs = Number(clock?.lease_ms);
  }

  private async checkServer(): Promise<void> {
    const [server] = await atStart(() =>
      this.control.read<Record<'flush' | 'binlog' | 'sync', number> & { format: string }>(
        sql`SELECT @@innodb_flush_log_at_trx_commit AS flush, @@log_bin AS binlog,
          @@sync_binlog AS sync, @@binlog_format AS format`,
      ),
    );
    if (server?.binlog && server.format === 'STATEMENT') {
      throw new StartError(
        'The database has binlog_format=STATEMENT, which cannot log READ COMMITTED transactions. Set it to ROW or MIXED.',
      );
    }
    const warn = (setting: string) => {
      this.logger.warn(
        `${setting} is not 1, so a crash of the database can lose acknowledged writes`,
      );
    };
    if (server?.flush !== 1 && server?.flush !== 3) warn('innodb_flush_log_at_trx_commit');
    if (server?.binlog && server.sync !== 1) warn('sync_binlog');
  }
}
