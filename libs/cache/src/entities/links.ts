import type { Database as Handle } from 'better-sqlite3';
import mysql, { type Connection, type ResultSetHeader } from 'mysql2';
import type { QueryRunner } from 'typeorm';
import {
  ALLOW_IDLING,
  faultOf,
  LIMIT_IDLING,
  SERVER_RUN,
  sql,
  SqliteTransaction,
  writeFailure,
  type Database,
  type Sql,
  type SqliteConnections,
} from '../database/index.js';
import { checkNotWaitingForSelf } from './scopes.js';

/** What differs between the engines, for one of the application's connections. */
export interface Link {
  /** Whether a transaction is open, as far as `observe` was told. */
  readonly isOpen: boolean;
  /** Whether the application has turned autocommit off. */
  readonly isManual: boolean;
  /** Why what is read here must not be cached. */
  readonly objection?: string;
  /** Names the server that it reaches, and that server's start. */
  readonly server?: string;
  /** Whether transactions run one at a time anyway, so that they may as well take the clock. */
  readonly isSerial: boolean;
  /** Makes the fields above true, if the session is new or may have been changed. */
  inspect(): Promise<void> | undefined;
  /** Takes the driver's result of a statement. Without one, it asks the database. */
  observe(result?: unknown): Promise<void> | undefined;
  forget(): void;
  assumeOpen(): void;

  /** Comes before any statement that may write, and `leave` after it. */
  enter(): Promise<void> | undefined;
  leave(): Promise<void> | undefined;
  begin(): Promise<void>;
  /** For the cache's own statements. */
  send(statement: Sql): Promise<unknown>;
  /** Before a lock that other instances wait for, so that a frozen one soon loses it. */
  limitIdling(): Promise<void> | undefined;
  /** What the application is told of a failed COMMIT. */
  commitFailure(error: unknown): unknown;
}

export const COMMIT = sql`COMMIT`;

const IN_TRANSACTION = 1;
const AUTOCOMMIT = 2;
const SESSION = sql`SELECT ${SERVER_RUN} AS run, DATABASE() AS name,
  /*M! @@tx_isolation */ /*!80000 @@transaction_isolation */ AS isolation`;

function rethrow(error: unknown): never {
  throw writeFailure(error, { locked: "If it is the caller's own, write through its manager." });
}

export class MysqlLink implements Link {
  isOpen = false;
  isManual = false;
  readonly isSerial = false;

  private session?: Record<'run' | 'name' | 'isolation', string>;
  private isLimited = false;

  constructor(
    private readonly connection: Connection,
    private readonly database: Database,
  ) {}

  get server(): string | undefined {
    return this.session?.run;
  }

  get objection(): string | undefined {
    const { primary, location } = this.database;
    const { run, name, isolation } = this.session ?? {};
    // After a switchover, the application's old connections still reach the old server.
    if (run !== primary.run || location.engine !== 'mysql' || name !== location.database) {
      return "it read on a connection that is not to the cache's database";
    }
    return isolation === 'READ-UNCOMMITTED' ? 'it reads uncommitted rows' : undefined;
  }

  inspect() {
    if (this.session) return undefined;
    const read = async () => {
      await this.observe();
      [this.session] = (await this.send(SESSION).catch(() => [])) as (typeof this.session)[];
    };
    return read();
  }

  observe(result?: unknown): Promise<void> | undefined {
    const status = (result as Partial<ResultSetHeader> | undefined)?.serverStatus;
    // A connection that cannot answer has no transaction.
    const gone = () => ({ serverStatus: AUTOCOMMIT });
    if (status === undefined)
      return this.send(sql`DO 0`)
        .catch(gone)
        .then(this.observe.bind(this));
    this.isOpen = (status & IN_TRANSACTION) !== 0;
    this.isManual = (status & AUTOCOMMIT) === 0;
    return undefined;
  }

  forget(): void {
    this.session = undefined;
  }

  assumeOpen(): void {
    this.isOpen = true;
  }

  enter(): undefined {
    // Row locks are all that writers wait for.
  }

  leave() {
    if (!this.isLimited || this.isOpen) return undefined;
    this.isLimited = false;
    const ignore = () => undefined;
    return this.send(ALLOW_IDLING).then(ignore, ignore);
  }

  async begin(): Promise<void> {
    await this.observe(await this.send(sql`START TRANSACTION`));
  }

  /** Past TypeORM, whose logging and events would cost more than the round trip. */
  send(statement: Sql): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.connection.query(mysql.format(statement.text, statement.values), (error, result) => {
        if (error) reject(faultOf(error, statement === COMMIT));
        else resolve(result);
      });
    }).catch(rethrow);
  }

  async limitIdling(): Promise<void> {
    if (!this.isLimited) await this.send(LIMIT_IDLING);
    this.isLimited = true;
  }

  commitFailure(error: unknown): unknown {
    const fault = faultOf(error, true);
    return fault.kind === 'unknown' ? writeFailure(fault) : error;
  }
}

/** Its writes take turns with the cache's own: waiting for the file's lock would block the thread. */
export class SqliteLink implements Link {
  readonly isManual = false;
  readonly isSerial = true;
  private readonly transaction: SqliteTransaction;

  constructor(
    readonly send: (statement: Sql) => Promise<unknown>,
    private readonly handle: Handle,
    private readonly runner: QueryRunner,
    { writes }: Database,
  ) {
    this.transaction = new SqliteTransaction(send, handle, (writes as SqliteConnections).writeTurn);
  }

  get hasTurn(): boolean {
    return this.transaction.hasTurn;
  }

  get isOpen(): boolean {
    return this.hasTurn && this.handle.inTransaction;
  }

  readonly inspect = () => undefined;
  readonly observe = () => undefined;
  readonly forget = () => undefined;
  readonly assumeOpen = () => undefined;
  readonly limitIdling = () => undefined;
  readonly commitFailure = (error: unknown) => error;

  async enter(): Promise<void> {
    if (this.hasTurn) return;
    checkNotWaitingForSelf(this.runner);
    await this.transaction.takeTurn().catch(rethrow);
  }

  leave(): undefined {
    if (!this.isOpen) this.transaction.endTurn();
  }

  begin(): Promise<void> {
    return this.transaction.begin().catch(rethrow);
  }
}
