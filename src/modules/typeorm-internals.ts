import Sqlite from 'better-sqlite3';
import { DataSource, type DataSourceOptions, type QueryRunner } from 'typeorm';
import type { BetterSqlite3Driver } from 'typeorm/driver/better-sqlite3/BetterSqlite3Driver.js';
import { BetterSqlite3QueryRunner } from 'typeorm/driver/better-sqlite3/BetterSqlite3QueryRunner.js';
import { handleOf, prepareHandle, type Tracker } from '#cache';

// All that the service patches in TypeORM. Its version is pinned.

/** TypeORM would give every SQLite caller the same runner, and so the same transaction. */
export class SqliteDataSource extends DataSource {
  private reader?: Sqlite.Database;

  constructor(
    options: DataSourceOptions,
    private readonly tracker: Tracker,
  ) {
    super(options);
  }

  override async initialize(): Promise<this> {
    await super.initialize();
    this.reader = new Sqlite(String(this.options.database), { readonly: true });
    prepareHandle(this.reader);
    return this;
  }

  override async destroy(): Promise<void> {
    this.reader?.close();
    await super.destroy();
  }

  override createQueryRunner(): QueryRunner {
    const runner = new BetterSqlite3QueryRunner(this.driver as BetterSqlite3Driver);
    const release = runner.release.bind(runner);
    return Object.assign(runner, {
      manager: this.createEntityManager(runner),
      // Outside its own transaction a runner must not see the writer's uncommitted rows.
      connect: () => Promise.resolve(this.tracker.hasTurn(runner) ? handleOf(this) : this.reader),
      release: () =>
        release().then(() => void Object.assign(runner, { isTransactionActive: false })),
    });
  }
}
