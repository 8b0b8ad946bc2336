import { Injectable } from '@nestjs/common';
import { Mutex } from 'async-mutex';
import { Acknowledgements, ChangeLog, type Tag } from '../../change-log/index.js';
import { randomId } from '../../common/index.js';
import { writeFailure, type OwnedTransaction } from '../../database/index.js';
import { Registry } from '../registry.js';
import {
  checkNotLoading,
  checkNotWaitingForSelf,
  checkRead,
  currentLoad,
  type Load,
} from '../scopes.js';
import { kindOf, type StatementKind } from '../statements.js';

@Injectable()
export class Logging {
  constructor(
    readonly registry: Registry,
    readonly log: ChangeLog,
    readonly acknowledgements: Acknowledgements,
  ) {}
}

/** What an open transaction has done so far. */
interface Changes {
  tags: Set<Tag>;
  /** The tags as they were at each savepoint. */
  savepoints: Map<string, Tag[]>;
  /** Even a `save` that changes nothing vouches for rows that may not be acknowledged yet. */
  sawRegistered: boolean;
  saved?: true;
  /** The loader that began it. To any other, its snapshot is too old or holds uncommitted rows. */
  load?: Load;
  /** Set once it has been rolled back without being asked to. */
  lost?: { cause: unknown };
}

const CONTROL = /^(START|BEGIN|COMMIT|ROLLBACK TO|ROLLBACK|SAVEPOINT|RELEASE)\b.*?(typeorm_\d+)?$/;

const ADVICE = {
  transaction: 'Use dataSource.transaction() or queryRunner.startTransaction().',
  schema: 'Change the schema in a migration, and empty a table with deleteAll().',
  other: 'Use INSERT, UPDATE, DELETE or REPLACE.',
};

/** All that one query runner sends. No write to a registered table commits without its log entry. */
export class Tracker {
  /** Above 0 while TypeORM itself begins or ends a transaction. */
  steering = 0;

  private transaction?: Changes;
  /** One statement at a time, or those queued behind a deadlock would commit on their own. */
  private readonly turn = new Mutex();

  constructor(
    private readonly engine: OwnedTransaction,
    private readonly logging: Logging,
  ) {}

  get inTransaction(): boolean {
    return this.transaction !== undefined;
  }

  async run<Result>(statement: string, send: () => Promise<Result>): Promise<Result | undefined> {
    const kind = kindOf(statement);
    const steered = kind === 'transaction' && this.steering > 0;
    if (!steered) this.check(statement, kind);
    const issuedIn = this.transaction;
    return this.turn.runExclusive(() => {
      if (issuedIn && issuedIn !== this.transaction) throw new Error('The transaction has ended.');
      if (steered) return this.steer(statement, send);
      if (this.transaction) return this.sendWithin(this.transaction, statement, kind, send);
      return kind === 'read' ? send() : this.sendAlone(statement, send);
    });
  }

  /** Throws if the statement could leave a cached value stale, or put a wrong one in. */
  check(statement: string, kind: StatementKind): void {
    const { registry } = this.logging;
    const load = currentLoad();
    if (kind !== 'read') checkNotLoading();
    if (load && this.transaction && this.transaction.load !== load) {
      throw new Error(
        'A cached loader must not read through a transaction, whose rows may be old or uncommitted. Use an injected repository, or read without the cache.',
      );
    }
    if (load) registry.tablesReadBy(statement).forEach(checkRead);
    if (kind === 'read' || kind === 'write') return;
    if (kind === 'schema' && !this.transaction && registry.tagsOf(statement).length === 0) return;
    throw new Error(`The cache cannot follow "${statement.slice(0, 60)}". ${ADVICE[kind]}`);
  }

  /** Adds to the log entry of the open transaction. */
  name(tags: Tag[]): void {
    for (const tag of tags) this.transaction?.tags.add(tag);
  }

  /** For `save` and its like, which may send no write. */
  noteSave(): void {
    if (this.transaction) this.transaction.saved = true;
  }

  /** A transaction left open would pass to the connection's next user. */
  close(): Promise<void> {
    return this.turn.runExclusive(() => this.rollBack().catch(() => undefined));
  }

  private async steer<Result>(statement: string, send: () => Promise<Result>) {
    const [, verb, savepoint = ''] = CONTROL.exec(statement) ?? [];
    const { transaction } = this;
    if (verb === 'ROLLBACK') await this.rollBack();
    else if (!transaction && (verb === 'START' || verb === 'BEGIN')) await this.begin();
    else if (!transaction) return send();
    else if (verb === 'COMMIT') await this.commit(transaction);
    else if (verb === 'START' || verb === 'BEGIN')
      throw new Error('A transaction is already open.');
    else if (verb !== 'ROLLBACK TO' || !transaction.lost) {
      await this.sendWithin(transaction, statement, 'transaction', send);
      const { tags, savepoints } = transaction;
      if (verb === 'SAVEPOINT') savepoints.set(savepoint, [...tags]);
      if (verb === 'ROLLBACK TO') transaction.tags = new Set(savepoints.get(savepoint) ?? tags);
    }
    return undefined;
  }

  private async sendAlone<Result>(statement: string, send: () => Promise<Result>) {
    const transaction = await this.begin();
    try {
      const result = await this.sendWithin(transaction, statement, 'write', send);
      await this.commit(transaction);
      return result;
    } finally {
      await this.rollBack().catch(() => undefined);
    }
  }

  private async sendWithin<Result>(
    transaction: Changes,
    statement: string,
    kind: StatementKind,
    send: () => Promise<Result>,
  ): Promise<Result> {
    checkAlive(transaction);
    const { registry } = this.logging;
    const tags = registry.tagsOf(statement);
    if (tags.length > 0) transaction.sawRegistered = true;
    if (kind === 'write') this.name(tags);
    try {
      if (kind === 'write' && registry.isContended(tags)) await this.limitIdling();
      return await send();
    } catch (error) {
      if (!(await this.engine.isOpen())) await this.lose(transaction, error);
      throw error;
    }
  }

  /** Before a lock that other writers wait for, so that a frozen instance soon loses it. */
  private async limitIdling(): Promise<void> {
    await this.engine.run([]).catch(rethrow);
  }

  private async begin(): Promise<Changes> {
    checkNotWaitingForSelf();
    await this.engine.begin().catch(rethrow);
    const load = currentLoad();
    this.transaction = { tags: new Set(), savepoints: new Map(), sawRegistered: false, load };
    return this.transaction;
  }

  private async commit(transaction: Changes): Promise<void> {
    const { log, acknowledgements } = this.logging;
    const { tags, sawRegistered, saved } = checkAlive(transaction);
    // An entry, even an empty one, makes the commit wait until all that it saw is synced.
    const isLogged = tags.size > 0 || (sawRegistered && saved);
    try {
      await this.engine.commit(isLogged ? log.append(randomId(), tags) : []);
    } catch (error) {
      await this.lose(transaction, error);
      rethrow(error);
    }
    this.transaction = undefined;
    if (tags.size > 0 || sawRegistered) await acknowledgements.settle();
  }

  private async rollBack(): Promise<void> {
    const { transaction } = this;
    try {
      if (transaction && !transaction.lost) await this.engine.rollBack();
    } finally {
      this.transaction = undefined;
    }
  }

  private async lose(transaction: Changes, cause: unknown): Promise<void> {
    transaction.lost = { cause };
    await this.engine.rollBack().catch(() => undefined);
  }
}

function rethrow(error: unknown): never {
  throw writeFailure(error, { locked: "If it is the caller's own, write through its manager." });
}

function checkAlive(transaction: Changes): Changes {
  if (!transaction.lost) return transaction;
  throw new Error(
    'An earlier error ended this transaction. Run all of it again.',
    transaction.lost,
  );
}
