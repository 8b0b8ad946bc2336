import { setImmediate as endOfTurn } from 'node:timers/promises';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import type { Database as Handle } from 'better-sqlite3';
import type { Connection } from 'mysql2';
import type { DataSource, EntityManager, QueryResult, QueryRunner } from 'typeorm';
import { Acknowledgements, createChangeTables, Follower, type Tag } from '../change-log/index.js';
import { Database, type Sql } from '../database/index.js';
import { Changes } from './changes.js';
import { MysqlLink, SqliteLink, type Link } from './links.js';
import { Publisher, type Commit } from './publisher.js';
import { Registry, type Entity, type Registration } from './registry.js';
import { currentLoad } from './scopes.js';
import { Session } from './session.js';
import { kindOf, type Statement } from './sql/index.js';
import {
  giveBack,
  handleOf,
  intercept,
  poolOf,
  type Hooks,
  type Send,
} from './typeorm-internals.js';

/** The statements by which TypeORM would lose track of a transaction. */
const STEERING = ['begin', 'start', 'commit', 'end', 'rollback', 'savepoint', 'release'];

/** What TypeORM sends on MySQL for its own transactions. */
const STEERED = new Set(['START TRANSACTION', 'COMMIT', 'ROLLBACK']);

/** Follows all that the application does through its DataSource. */
@Injectable()
export class Tracker implements Hooks, OnApplicationShutdown {
  /** Writes are still noted after the shutdown, for other instances to log. */
  isClosed = false;

  private source!: DataSource;
  private isStrict = false;

  /** On MySQL a session outlives its runner. */
  private readonly sessions = new WeakMap<Connection, Session>();
  private readonly latest = new WeakMap<QueryRunner, Session>();
  /** Runners that have waited for a write, and so have vouched for all that they saw. */
  private readonly publishers = new WeakSet<QueryRunner>();
  /** The commit of a SQLite runner that TypeORM is in the middle of ending. */
  private readonly owed = new WeakMap<QueryRunner, Commit[]>();
  /** Runners with no session, whose transaction TypeORM has begun. */
  private readonly begun = new WeakSet<QueryRunner>();
  private readonly unwatched = new WeakSet<QueryRunner>();

  constructor(
    private readonly database: Database,
    private readonly follower: Follower,
    private readonly acknowledgements: Acknowledgements,
    private readonly registry: Registry,
    private readonly publisher: Publisher,
  ) {}

  /** With `isStrict`, transactions that TypeORM would let go wrong in silence fail instead. */
  async attach(source: DataSource, registrations: Registration[], isStrict = false): Promise<void> {
    [this.source, this.isStrict] = [source, isStrict];
    await this.registry.learn(source, registrations);
    intercept(source, this);
    this.database.primary.manageInGroup(poolOf(source));
  }

  onApplicationShutdown(): void {
    this.isClosed = true;
  }

  /** Whether this SQLite runner is the one that may write. */
  hasTurn(runner: QueryRunner): boolean {
    const link = this.latest.get(runner)?.link;
    return link instanceof SqliteLink && link.hasTurn;
  }

  /** Returns whether the manager has a transaction, whose commit will then name these tags. */
  async name({ queryRunner: runner }: EntityManager, tags: Tag[]): Promise<boolean> {
    if (!runner) return false;
    const session = this.begun.has(runner)
      ? this.mysqlSessionOf(runner, await runner.connect())
      : this.latest.get(runner);
    if (session?.link.isOpen) session.name(tags);
    return session?.link.isOpen ?? false;
  }

  /** A runner gets its session only when it first does something that concerns the cache. */
  ignores(runner: QueryRunner, statement: Statement): boolean {
    if (this.unwatched.has(runner)) return true;
    if (this.isStrict || this.isSqlite || this.latest.has(runner) || currentLoad()) return false;
    const { text } = statement;
    if (runner.isTransactionActive && STEERED.has(text)) {
      if (text === 'START TRANSACTION') this.begun.add(runner);
      else this.begun.delete(runner);
      return true;
    }
    const { kind } = kindOf(statement);
    return kind === 'read' || (kind === 'write' && !this.registry.mayConcern(text));
  }

  async query(
    runner: QueryRunner,
    { text, parameters }: Statement,
    send: Send,
  ): Promise<QueryResult> {
    if (this.isStrict && !runner.isTransactionActive) refuseSteering({ text, parameters });
    const session = this.sessionOf(runner, await runner.connect(), send);
    const owed = this.owed.get(runner);
    const own: Commit[] = [];
    try {
      return await session.run({
        text,
        parameters,
        send: () => send(text, parameters),
        committed: (commit) => (owed ?? own).push(commit),
      });
    } finally {
      for (const made of own) await this.publish(runner, made);
    }
  }

  async stream(runner: QueryRunner, statement: Statement, send: Send): Promise<void> {
    await this.sessionOf(runner, await runner.connect(), send).stream(statement);
  }

  /** All callers share a SQLite runner, so none may wait while it seems to be in a transaction. */
  async commit(runner: QueryRunner, commit: () => Promise<unknown>): Promise<unknown> {
    if (!this.isSqlite) return commit();
    const owed: Commit[] = [];
    this.owed.set(runner, owed);
    try {
      return await commit();
    } finally {
      if (this.owed.get(runner) === owed) this.owed.delete(runner);
      for (const made of owed) await this.publish(runner, made);
    }
  }

  release(runner: QueryRunner): Promise<void> | undefined {
    const session = this.latest.get(runner);
    const streamed = session?.takeLeftOver();
    if (streamed) return this.publish(runner, streamed).catch(() => undefined);
    // A transaction left open would pass to the connection's next user.
    return this.isStrict ? session?.abandon() : undefined;
  }

  tracks(entity: unknown): boolean {
    const target = entity as Entity;
    const table = this.source.hasMetadata(target) && this.source.getMetadata(target).tableName;
    return !!table && !!this.registry.schema.find(table)?.isTracked;
  }

  /** `save` and its like send no write if the rows are as wanted. Even then they vouch for them. */
  async persist(runner: QueryRunner, persist: () => Promise<unknown>): Promise<unknown> {
    this.publishers.delete(runner);
    const result = await persist();
    if (!this.publishers.has(runner) && !(await this.name(runner.manager, []))) {
      await this.publish(runner, { changes: new Changes(this.registry.shape) });
    }
    return result;
  }

  /** Tests empty their database so, and the cache's tables go with the rest. */
  async clear(runner: QueryRunner, clear: () => Promise<unknown>): Promise<void> {
    const isAlone = this.acknowledgements.isAlone;
    this.unwatched.add(runner);
    try {
      await clear();
      await createChangeTables(runner);
    } finally {
      this.unwatched.delete(runner);
    }
    if (this.isClosed) return;
    await this.database.identity.refresh();
    await this.follower.poll();
    if (isAlone) this.acknowledgements.stopHolding();
  }

  private async publish(runner: QueryRunner, commit: Commit): Promise<void> {
    this.publishers.add(runner);
    if (this.isClosed) return;
    // The wait may be a second long, and the pool is the application's.
    if (!this.latest.get(runner)?.link.isOpen && giveBack(runner)) this.latest.delete(runner);
    await this.publisher.publish(commit);
    // Callers that went on in one turn would mix their transactions on SQLite's one runner.
    if (this.isSqlite) await endOfTurn();
  }

  private get isSqlite(): boolean {
    return this.database.location.engine === 'sqlite';
  }

  private sessionOf(runner: QueryRunner, connection: unknown, send: Send): Session {
    if (!this.isSqlite) return this.mysqlSessionOf(runner, connection);
    const own = ({ text, values }: Sql) => send(text, values);
    const session =
      this.latest.get(runner) ??
      this.newSession(new SqliteLink(own, handleOf(this.source) as Handle, runner, this.database));
    this.latest.set(runner, session);
    return session;
  }

  private mysqlSessionOf(runner: QueryRunner, given: unknown): Session {
    const connection = given as Connection;
    const session =
      this.sessions.get(connection) ?? this.newSession(new MysqlLink(connection, this.database));
    this.sessions.set(connection, session);
    this.latest.set(runner, session);
    if (this.begun.delete(runner)) session.joinTransaction();
    return session;
  }

  private newSession(link: Link): Session {
    return new Session(link, this.registry, this.publisher, this.isStrict);
  }
}

function refuseSteering(statement: Statement): void {
  if (
    !STEERING.includes(kindOf(statement).verb) &&
    !/^\W*set\b.*autocommit/i.test(statement.text)
  ) {
    return;
  }
  throw new Error(
    `"${statement.text.slice(0, 60)}" would not hold for the statements after it. Use dataSource.transaction() or queryRunner.startTransaction().`,
  );
}
