import { Logger, type OnApplicationShutdown } from '@nestjs/common';
import { StartError, type DatabaseLocation, type CoreOptions } from '../common/index.js';
import type { Connections } from './connections.js';
import { DIALECTS, type Dialect } from './dialect.js';
import { atStart } from './faults.js';
import { Identity } from './identity.js';
import { MysqlConnections } from './mysql.js';
import { Primary } from './primary.js';
import { sql } from './sql.js';

import { SqliteConnections } from './sqlite.js';

/** A migrated database, with the connections that the service's own SQL runs on. */
export class Database implements OnApplicationShutdown {
  readonly dialect: Dialect;
  /** For transactions that may wait on rows. */
  readonly writes: Connections;
  /** For polls and heartbeats, which must never queue behind those. */
  readonly control: Connections;

  readonly primary: Primary;
  readonly identity: Identity;
  /** L: how long a poll lets its member read without asking again. */
  leaseMs = 0;

  private readonly logger = new Logger('Database');

  readonly location: DatabaseLocation;

  private constructor({ database: location, openSqlite, tables }: CoreOptions) {
    this.location = location;
    this.primary = new Primary(location);
    this.dialect = DIALECTS[location.engine];
    if (location.engine === 'mysql') {
      this.writes = new MysqlConnections(location, this.primary, 9);
      this.control = new MysqlConnections(location, this.primary, 4);
    } else if (openSqlite) {
      this.writes = this.control = new SqliteConnections((how) => openSqlite(location.file, how));
    } else {
      throw new TypeError('SQLite needs its driver.');
    }
    this.identity = new Identity(location, tables, this.control, this.primary);
  }

  /** It may change, so read it at each use. */
  get namespace(): string {
    return this.identity.namespace;
  }

  static async open(options: CoreOptions): Promise<Database> {
    const database = new Database(options);
    try {
      if (options.database.engine === 'mysql') await database.checkServer();
      await atStart(() => database.readClock());
    } catch (error) {
      await database.onApplicationShutdown();
      throw error;
    }
    return database;
  }

  /** Looks for the changes of the server that a poll does not show. */
  async recheck(): Promise<void> {
    if (this.location.engine === 'mysql') {
      await this.primary.recheck((statement) => this.control.read(statement));
    }
    await this.identity.refresh();
  }

  async onApplicationShutdown(): Promise<void> {
    await Promise.all([...new Set([this.writes, this.control])].map((each) => each.close()));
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
