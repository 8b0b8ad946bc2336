import { QueryFailedError, type QueryResult } from 'typeorm';
import type { Tag } from '../change-log/index.js';
import { messageOf, Serial } from '../common/index.js';
import { sql } from '../database/index.js';
import { Changes } from './changes.js';
import { COMMIT, type Link } from './links.js';
import type { Commit, Publisher } from './publisher.js';
import { dependenciesOf } from './read-tags.js';
import type { Registry } from './registry.js';
import { currentLoad, WRITES, type Load } from './scopes.js';
import { kindOf, type Statement, type StatementKind } from './sql/index.js';

import { effectOfOpaque, effectOfWrite, effectOn, type Effect } from './write-tags.js';

/** One statement of the application's. */
export interface Call extends Statement {
  send(): Promise<QueryResult>;
  /** Is given what the statement has committed, even if it then fails. */
  committed(commit: Commit): void;
}

type Known = Call & { kind: StatementKind; verb: string; load?: Load };

const BEGINS = ['begin', 'start'];
/** On MySQL, a transaction that begins ends the one before. */
const ENDS = ['commit', 'end', ...BEGINS];

/**
 * All that is sent on one connection. It records what loaders read, and lets no plain write to a
 * tracked table commit without its tags.
 */
export class Session {
  private changes?: Changes;
  /** The loader that began the open transaction. To any other, its rows are old or uncommitted. */
  private owner?: Load;
  /** After LOCK TABLES no other table can be written, and a new transaction would unlock them. */
  private holdsTables = false;
  /** Set once the database has rolled back a transaction that the application believes in. */
  private lost?: { cause: unknown };
  /** One statement at a time in a transaction, since the cache adds its own between them. */
  private readonly turn = new Serial();

  constructor(
    readonly link: Link,
    private readonly registry: Registry,
    private readonly publisher: Publisher,
    /** Refuses the rest of a lost transaction, which would otherwise commit piece by piece. */
    private readonly isStrict: boolean,
  ) {}

  run(given: Call): Promise<QueryResult> {
    const { kind, verb } = kindOf(given);
    const load = currentLoad();
    const isIdle = !this.link.isOpen && !this.lost && !this.turn.isBusy;
    if (isIdle && kind === 'read' && !load) return given.send();
    const call = Object.assign(given, { kind, verb, load });
    return this.turn.run(() => (kind === 'read' ? this.read(call) : this.change(call)));
  }

  /** For a statement whose rows, and whose end, are not seen. */
  async stream(statement: Statement): Promise<void> {
    const load = currentLoad();
    if (kindOf(statement).kind !== 'read') {
      load?.bypass(WRITES);
      this.current.add(effectOn(this.registry.schema.tracked));
    } else if (load) {
      await this.link.inspect();
      this.record(load, statement);
    }
  }

  /** What a streamed statement has committed. */
  takeLeftOver(): Commit | undefined {
    return this.link.isOpen || this.turn.isBusy ? undefined : this.take();
  }

  /** For a transaction whose start it was not shown. */
  joinTransaction(): void {
    this.link.assumeOpen();
    this.owner = undefined;
  }

  /** Adds to the open transaction. With no tags, it only waits at its commit as a write would. */
  name(tags: Tag[]): void {
    if (tags.length > 0) this.current.add({ tags, coarse: tags });
    else this.current.isVouching = true;
  }

  /** Rolls back what is open. */
  abandon(): Promise<void> {
    return this.turn.run(async () => {
      this.lost = undefined;
      if (this.link.isOpen) await this.rollBack();
      await this.link.leave();
    });
  }

  private get current(): Changes {
    return (this.changes ??= new Changes(this.registry.shape));
  }

  private async read(call: Known): Promise<QueryResult> {
    const { load } = call;
    if (load) await this.link.inspect();
    try {
      const result = await this.send(call);
      if (load) this.record(load, call, result.records as Record<string, unknown>[]);
      return result;
    } catch (error) {
      load?.bypass('one of its queries failed');
      await this.link.leave();
      throw error;
    }
  }

  private record(load: Load, statement: Statement, rows?: Record<string, unknown>[]): void {
    const { isOpen, isManual, objection } = this.link;
    if (objection) load.bypass(objection);
    if (isManual || (isOpen && (this.owner !== load || this.changes?.isEmpty === false))) {
      load.bypass('it read through a transaction that it did not begin');
    }
    if (!load.isRecorded || load.untracked) return;
    try {
      const { tables, tags } = dependenciesOf(this.registry.schema, statement, rows);
      for (const { name } of tables) load.tables.add(name);
      load.add(tags);
    } catch (error) {
      load.bypass(messageOf(error));
    }
  }

  private async change(call: Known): Promise<QueryResult> {
    const { kind, verb, text, load } = call;
    if (kind !== 'control' && kind !== 'savepoint') load?.bypass(WRITES);
    else if (/uncommitted/i.test(text)) load?.bypass('it reads uncommitted rows');
    if (this.lost && verb === 'rollback' && kind !== 'unknown') {
      if (kind === 'control') this.lost = undefined;
      return NOTHING;
    }
    try {
      await this.link.enter();
      if (kind === 'write') return await this.write(call);
      if (kind !== 'savepoint') return await this.control(call);
      const result = await this.send(call);
      // On SQLite a savepoint may stand for a whole transaction.
      if (this.link.isOpen) this.current.follow(verb, text);
      else this.finish(call);
      return result;
    } finally {
      await this.link.leave();
    }
  }

  private async write(call: Known): Promise<QueryResult> {
    const { link, registry } = this;
    if (!registry.isCurrent) await registry.refresh().catch(() => undefined);
    const effect = registry.mayConcern(call.text)
      ? effectOfWrite(registry.schema, call)
      : undefined;
    const isTracked = !!effect?.coarse.length;
    if (isTracked) await link.inspect();
    // A strict host's SQLite does not wait for the file's lock, so `begin` must.
    const isAlone = !link.isOpen && !link.isManual && !this.holdsTables && !this.lost;
    if (!isAlone || !(isTracked || (link.isSerial && this.isStrict))) {
      const result = await this.apply(call, isTracked ? effect : undefined);
      if (!link.isOpen) this.finish(call);
      return result;
    }
    await link.begin();
    try {
      const result = await this.apply(call, isTracked ? effect : undefined);
      await this.store();
      await link.observe(await link.send(COMMIT));
      this.finish(call);
      return result;
    } catch (error) {
      await this.rollBack();
      this.lost = undefined;
      throw error;
    }
  }

  private async apply(call: Known, effect?: Effect): Promise<QueryResult> {
    if (!effect) return this.send(call);
    const changes = this.current;
    if (effect.isContended) await this.link.limitIdling();
    const result = await this.send(call).catch((error: unknown) => {
      // SQLite can keep a part of a failed statement.
      this.changes?.add(effect);
      throw error;
    });
    await this.link.observe(result.raw);
    // A warning may mean that a value was changed to fit.
    const { warningStatus } = Object(result.raw) as { warningStatus?: number };
    if (effect.isCounted && result.affected === 0) changes.isVouching = true;
    else changes.add(warningStatus ? { ...effect, tags: effect.coarse } : effect);
    return result;
  }

  /** For any statement that may end the transaction. DDL and CALL are logged once they return. */
  private async control(call: Known): Promise<QueryResult> {
    const { link } = this;
    const { kind, verb, text } = call;
    const [wasOpen, isRollback] = [link.isOpen, verb === 'rollback' && kind === 'control'];
    let result = NOTHING;
    try {
      if (!isRollback && wasOpen && !this.holdsTables) await this.store();
      // SQLite's own BEGIN would take the file's lock only later, when it can no longer wait for it.
      if (link.isSerial && verb === 'begin' && !wasOpen && !this.lost) await link.begin();
      else result = await this.send(call);
    } catch (error) {
      await this.afterFailedControl(call, wasOpen);
      throw verb === 'commit' && error instanceof QueryFailedError
        ? link.commitFailure(error)
        : error;
    }
    if (kind !== 'control') this.current.add(effectOfOpaque(this.registry.schema, call));
    if (kind === 'unknown') this.current.mayBeCommitted = true;
    // MySQL parts a prepared transaction from its session, so only `change_pending` has its tags.
    if (/^\W*xa\s+commit/i.test(text)) this.current.isVouching = true;
    if (kind === 'unknown' || verb === 'use' || /^\W*set (?!transaction)/i.test(text))
      link.forget();
    if (['lock', 'unlock', ...BEGINS].includes(verb)) this.holdsTables = verb === 'lock';
    await link.observe(result.raw);
    if (!wasOpen || ENDS.includes(verb)) this.owner = call.load;
    if (isRollback) this.changes = this.changes?.afterRollback();
    if (!link.isOpen || ENDS.includes(verb) || verb === 'rollback') this.finish(call);
    return result;
  }

  private async afterFailedControl(call: Known, wasOpen: boolean): Promise<void> {
    const isOpaque = call.kind !== 'control';
    if (isOpaque) this.current.add(effectOfOpaque(this.registry.schema, call));
    await this.link.observe();
    if (this.link.isOpen) return;
    // LOCK TABLES commits before it fails.
    if (wasOpen && call.verb === 'lock') this.current.isVouching = true;
    else if (!isOpaque) this.changes = undefined;
    this.finish(call);
  }

  private async send(call: Call): Promise<QueryResult> {
    if (this.lost) {
      throw new Error('An earlier error ended this transaction. Run all of it again.', this.lost);
    }
    const wasOpen = this.link.isOpen;
    try {
      return await call.send();
    } catch (error) {
      if (wasOpen) await this.checkAfter(error);
      throw error;
    }
  }

  /** A failed statement may have taken the whole transaction with it. */
  private async checkAfter(cause: unknown): Promise<void> {
    await this.link.observe();
    if (this.link.isOpen) return;
    this.changes = undefined;
    if (this.isStrict) this.lost = { cause };
  }

  /** Puts the tags in the open transaction. */
  private async store(): Promise<void> {
    const { changes, link } = this;
    if (!changes || changes.isStored) return;
    // Readers of a contended table are promised that its rows never show ahead of their entry.
    const takesClock = link.isSerial || changes.isContended;
    if (takesClock) await link.limitIdling();
    for (const statement of this.publisher.store(changes.tags, takesClock))
      await link.send(statement);
    changes.markStored();
  }

  private async rollBack(): Promise<void> {
    this.changes = undefined;
    await this.link.observe(await this.link.send(sql`ROLLBACK`).catch(() => undefined));
  }

  private finish(call: Call): void {
    const commit = this.take();
    if (commit) call.committed(commit);
  }

  private take(): Commit | undefined {
    const { changes, link } = this;
    this.changes = undefined;
    return changes?.isVouching || changes?.isEmpty === false
      ? { changes, server: link.server }
      : undefined;
  }
}

const NOTHING: QueryResult = { raw: undefined, records: [] };
