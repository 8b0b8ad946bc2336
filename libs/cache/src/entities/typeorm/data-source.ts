import type { MutexInterface } from 'async-mutex';
import Sqlite from 'better-sqlite3';
import { DataSource, type DataSourceOptions, type EntityManager, type QueryRunner } from 'typeorm';
import type { BetterSqlite3Driver } from 'typeorm/driver/better-sqlite3/BetterSqlite3Driver.js';
import { BetterSqlite3QueryRunner } from 'typeorm/driver/better-sqlite3/BetterSqlite3QueryRunner.js';
import {
  MysqlTransaction,
  prepareHandle,
  SqliteConnections,
  SqliteTransaction,
  type Database,
  type OwnedTransaction,
  type Sql,
} from '../../database/index.js';
import { currentLoad, transactions } from '../scopes.js';
import { kindOf } from '../statements.js';
import { Tracker, type Logging } from './tracker.js';

// All that patches TypeORM. Its version is pinned.

type Call = (...args: unknown[]) => Promise<unknown>;

const trackers = new WeakMap<QueryRunner, Tracker>();

export const trackerOf = ({ queryRunner }: EntityManager) =>
  queryRunner && trackers.get(queryRunner);

/** The data source behind modules' repositories. Each of its query runners has a `Tracker`. */
export class LoggedDataSource extends DataSource {
  private sqlite?: Record<'writer' | 'reader', Sqlite.Database> & { writeTurn: MutexInterface };

  constructor(
    options: DataSourceOptions,
    private readonly database: Database,
    private readonly logging: Logging,
  ) {
    super(options);
  }

  override async initialize(): Promise<this> {
    await super.initialize();
    this.logging.registry.learn(this);
    const { writes } = this.database;
    if (writes instanceof SqliteConnections) {
      const writer = (this.driver as BetterSqlite3Driver).databaseConnection as Sqlite.Database;
      const reader = new Sqlite(writer.name, { readonly: true });
      prepareHandle(reader);
      this.sqlite = { writer, reader, writeTurn: writes.writeTurn };
    }
    return this;
  }

  override async destroy(): Promise<void> {
    this.sqlite?.reader.close();
    await super.destroy();
  }

  override createQueryRunner(): QueryRunner {
    // TypeORM would give every SQLite caller the same runner, and so the same transaction.
    const runner = this.sqlite
      ? new BetterSqlite3QueryRunner(this.driver as BetterSqlite3Driver)
      : this.driver.createQueryRunner('master');
    const tracker = new Tracker(this.transactionOf(runner), this.logging);
    trackers.set(runner, tracker);
    routeThrough(tracker, runner);
    return Object.assign(runner, { manager: this.createEntityManager(runner) });
  }

  override createEntityManager(runner?: QueryRunner): EntityManager {
    const manager = super.createEntityManager(runner);
    around(manager, 'transaction', (transaction, args) => {
      const scoped = (work: Call) => (inner: EntityManager) =>
        transactions.run(inner.queryRunner, work, inner);
      return transaction(
        ...args.map((arg) => (typeof arg === 'function' ? scoped(arg as Call) : arg)),
      );
    });
    // These read first, and send no write if the rows are as wanted. Even then they must settle.
    for (const method of ['save', 'remove', 'softRemove', 'recover'] as const) {
      around(manager, method, (persist, args) => {
        trackerOf(manager)?.noteSave();
        return runner?.isTransactionActive
          ? persist(...args)
          : manager.transaction((inner) => (inner[method] as Call)(...args));
      });
    }
    return manager;
  }

  /** It sends by TypeORM's own `query`, with nothing in between. */
  private transactionOf(runner: QueryRunner): OwnedTransaction {
    const query = runner.query.bind(runner);
    const send = ({ text, values }: Sql) => query(text, values) as Promise<unknown[]>;
    if (!this.sqlite) {
      return new MysqlTransaction(async (statements, progress) => {
        const results = [];
        for (const statement of statements) {
          progress.sent++;
          results.push(await send(statement));
          progress.answered++;
        }
        return results;
      });
    }
    const { writer, reader, writeTurn } = this.sqlite;
    const transaction = new SqliteTransaction(send, writer, writeTurn);
    // Outside its own transaction a runner must not see the writer's uncommitted rows.
    runner.connect = () => Promise.resolve(transaction.hasTurn ? writer : reader);
    return transaction;
  }
}

function routeThrough(tracker: Tracker, runner: QueryRunner): void {
  around(runner, 'query', (query, args) => tracker.run(String(args[0]), () => query(...args)));
  around(runner, 'stream', async (stream, args) => {
    const statement = String(args[0]);
    if (kindOf(statement) !== 'read') throw new Error('Only a read can be streamed. Use query().');
    tracker.check(statement, 'read');
    return stream(...args);
  });
  around(runner, 'release', async (release) => {
    await tracker.close();
    Object.assign(runner, { isReleased: true, isTransactionActive: false });
    return release();
  });
  for (const method of ['startTransaction', 'commitTransaction', 'rollbackTransaction'] as const) {
    around(runner, method, async (steer, [isolation]) => {
      if (isolation === 'READ UNCOMMITTED' && currentLoad()) {
        throw new Error('A cached loader must not read uncommitted rows.');
      }
      tracker.steering++;
      try {
        return await steer(isolation);
      } catch (error) {
        // TypeORM would go on believing in a transaction that never began.
        Object.assign(runner, { isTransactionActive: tracker.inTransaction });
        throw error;
      } finally {
        tracker.steering--;
      }
    });
  }
}

function around<Name extends string>(
  target: Record<NoInfer<Name>, unknown>,
  name: Name,
  replacement: (original: Call, args: unknown[]) => Promise<unknown>,
): void {
  const original = (target[name] as Call).bind(target);
  target[name] = (...args: unknown[]) => replacement(original, args);
}
