import { Injectable } from '@nestjs/common';
import { Batcher, Clock, randomId } from '../common/index.js';
import { Database, sql, unavailable } from '../database/index.js';
import { Acknowledgements } from './acknowledgements.js';
import { Committer } from './committer.js';
import { Follower } from './follower.js';
import { RevisionBus } from './revision-bus.js';
import type { Tag } from './tags.js';

/** How long a writer is given to say that its commit is synced. */
const SYNC_PATIENCE_MS = 25;

interface Waiter {
  settled: Promise<void>;
  end(error?: Error): void;
}

/**
 * Keeps reads from going back. An entry is settled once no lease holder lacks it and no crash of
 * the database can undo it, and a read shows only what settled entries have left.
 */
@Injectable()
export class Settlement {
  private readonly waiters = new Map<number, Waiter>();
  private readonly syncs = new Batcher<never, void>(() => this.sync());

  constructor(
    private readonly database: Database,
    private readonly follower: Follower,
    private readonly acknowledgements: Acknowledgements,
    private readonly committer: Committer,
    private readonly bus: RevisionBus,
    private readonly clock: Clock,
  ) {
    acknowledgements.on('reviewed', () => this.release());
    follower.on('synced', () => this.release());
    follower.on('reset', () => {
      for (const waiter of this.waiters.values())
        waiter.end(unavailable('The database has changed'));
    });
  }

  /** Whether every applied entry that names one of the tags is settled. */
  covers(tags: readonly Tag[]): boolean {
    const [{ history }, { revision }] = [this.follower, this];
    return revision >= history.applied.revision || history.unchangedSince(revision, tags);
  }

  /** Resolves once that is so of the entries applied by now. Later ones cannot hold it up. */
  of(tags: readonly Tag[]): Promise<void> {
    const revision = this.follower.history.lastChange(tags);
    if (revision <= this.revision) return Promise.resolve();
    return (this.waiters.get(revision) ?? this.waitFor(revision)).settled;
  }

  private get revision(): number {
    return Math.min(this.acknowledgements.revision, this.synced);
  }

  /** SQLite syncs a commit before it shows it. */
  private get synced(): number {
    return this.database.location.engine === 'sqlite' ? Infinity : this.follower.history.synced;
  }

  private waitFor(revision: number): Waiter {
    const mayBeTold = this.bus.works || this.committer.inFlight > 0;
    const cancelSync = this.clock.after(mayBeTold ? SYNC_PATIENCE_MS : 0, () => {
      if (revision > this.synced) this.syncs.ask().catch(end);
    });
    const { promise: settled, resolve, reject } = Promise.withResolvers<undefined>();
    const end = (error?: Error) => {
      cancelSync();
      if (this.waiters.get(revision) === waiter) this.waiters.delete(revision);
      if (error) reject(error);
      else resolve(undefined);
    };
    const waiter = { settled, end };
    this.waiters.set(revision, waiter);
    return waiter;
  }

  private release(): void {
    for (const [revision, waiter] of this.waiters) if (revision <= this.revision) waiter.end();
  }

  /** A commit that writes anything waits for all before it to be synced. This one leaves no trace. */
  private async sync(): Promise<void> {
    const [{ history, applied }, id] = [this.follower, randomId()];
    await this.database.writes.transaction((transaction) =>
      transaction.commit([
        sql`INSERT INTO change_member VALUES (${id}, 0)`,
        sql`DELETE FROM change_member WHERE id = ${id}`,
      ]),
    );
    history.noteSynced(applied.revision);
    this.release();
  }
}
