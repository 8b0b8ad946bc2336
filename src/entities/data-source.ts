import Sqlite from 'better-sqlite3';
import { DataSource, type DataSourceOptions, type EntityManager, type QueryRunner } from 'typeorm';
import type { BetterSqlite3Driver } from 'typeorm/driver/better-sqlite3/BetterSqlite3Driver.js';
import { BetterSqlite3QueryRunner } from 'typeorm/driver/better-sqlite3/BetterSqlite3QueryRunner.js';
import { prepareHandle, SqliteConnections, type Database } from '../database/index.js';
import {
  MysqlEngine,
  SqliteEngine,
  type Engine,
  type Send,
  type SqliteHandles,
} from './engines.js';
import { currentLoad, transactions } from './scopes.js';
import { Session, type Logging } from './session.js';
import { kindOf } from './statements.js';

type Call = (...args: unknown[]) => Promise<unknown>;

const sessions = new WeakMap<QueryRunner, Session>();

export const sessionOf = ({ queryRunner }: EntityManager) =>
  queryRunner && sessions.get(queryRunner);

/** The data source behind modules' repositories. Each of its query runners has a `Session`. */
export class LoggedDataSource extends DataSource {
  private sqlite?: SqliteHandles;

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
    const session = new Session(this.engineFor(runner), this.logging);
    sessions.set(runner, session);
    routeThrough(session, runner);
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
        sessionOf(manager)?.noteSave();
        return runner?.isTransactionActive
          ? persist(...args)
          : manager.transaction((inner) => (inner[method] as Call)(...args));
      });
    }
    return manager;
  }

  private engineFor(runner: QueryRunner): Engine {
    const send: Send = runner.query.bind(runner);
    if (!this.sqlite) return new MysqlEngine(send);
    const engine = new SqliteEngine(send, this.sqlite);
    runner.connect = () => Promise.resolve(engine.handle);
    return engine;
  }
}

function routeThrough(session: Session, runner: QueryRunner): void {
  around(runner, 'query', (query, args) => session.run(String(args[0]), () => query(...args)));
  around(runner, 'stream', async (stream, args) => {
    const statement = String(args[0]);
    if (kindOf(statement) !== 'read') throw new Error('Only a read can be streamed. Use query().');
    session.check(statement, 'read');
    return stream(...args);
  });
  around(runner, 'release', async (release) => {
    await session.close();
    Object.assign(runner, { isReleased: true, isTransactionActive: false });
    return release();
  });
  for (const method of ['startTransaction', 'commitTransaction', 'rollbackTransaction'] as const) {
    around(runner, method, async (steer, [isolation]) => {
      if (isolation === 'READ UNCOMMITTED' && currentLoad()) {
        throw new Error('A cached loader must not read uncommitted rows.');
      }
      session.steering++;
      try {
        return await steer(isolation);
      } catch (error) {
        // TypeORM would go on believing in a transaction that never began.
        Object.assign(runner, { isTransactionActive: session.inTransaction });
        throw error;
      } finally {
        session.steering--;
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
