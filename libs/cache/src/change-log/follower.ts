import { EventEmitter } from 'node:events';
import { Injectable, Logger } from '@nestjs/common';
import { Batcher, Clock, messageOf } from '../common/index.js';
import { Database, type Sql } from '../database/index.js';
import { ChangeLog, type LogEntry, type LogPage } from './change-log.js';
import { History } from './history.js';
import type { Content, Stamp } from './tags.js';

/** When a poll began, by the monotonic clock and by the wall clock. */
type Began = Record<'beganMs' | 'beganWallMs', number>;

/** A poll that reached the head of the log. */
export type Polled = Pick<LogPage, 'head' | 'evictions' | 'members'> & Began;

/** A poll that travels with a commit, and so costs no round trip. */
export interface AttachedPoll {
  statement: Sql;
  /** Gives the revision that the commit is part of, or nothing if that takes another poll. */
  take(rows: unknown[]): number | undefined;
}

/** Where a follower stands from a reset until its next poll. No stamp is good there. */
const NOWHERE: Stamp = { revision: -1, token: 0 };

/** Takes the log in. `reset` means that the history was replaced, and all that is cached is void. */
@Injectable()
export class Follower extends EventEmitter<{
  applied: [LogEntry];
  polled: [Polled];
  /** A commit of this instance has raised `history.synced`. */
  synced: [];
  failed: [];
  reset: [];
}> {
  history = new History(NOWHERE);
  /** The newest revision seen in the database. */
  head = -1;
  /** The head of the last `polled` event. */
  polledHead = -1;
  /** Whether the last poll failed. */
  failing = false;

  private readonly logger = new Logger('Changes');
  private readonly polls = new Batcher(async (wanted: number[]) => {
    if (wanted.some((revision) => revision > this.applied.revision)) await this.catchUp();
  });

  constructor(
    private readonly log: ChangeLog,
    private readonly database: Database,
    private readonly clock: Clock,
  ) {
    super();
    // Each part that holds something derived listens.
    this.setMaxListeners(Infinity);
    database.identity.on('changed', () =>
      this.reset('The database has restarted, moved or been restored'),
    );
  }

  get applied(): Stamp {
    return this.history.applied;
  }

  /** Resolves once all that was committed before this call has been applied. */
  poll(): Promise<void> {
    return this.polls.ask(Infinity);
  }

  /** Asks for a poll that nobody waits for, unless this revision has come by its turn. */
  prompt(revision = Infinity): void {
    this.polls.ask(revision).catch(() => undefined);
  }

  /** For the commit of the entry with this token. Call it just before that is sent. */
  attach(token: number, content: Content): AttachedPoll {
    const { history, applied } = this;
    const began = this.now();
    const take = (rows: unknown[]) => {
      const page = this.log.pageOf(applied, rows);
      if (history !== this.history || !this.continues(page)) return undefined;
      const entry = page.entries.find((each) => each.token === token);
      const own = entry && Object.assign(entry, content).revision;
      // The database syncs in order, so all entries before ours are safe too.
      history.noteSynced(own ?? applied.revision);
      // Only a later head shows that this snapshot is no older than that of the last poll.
      this.apply(page, began, page.head > this.polledHead);
      this.emit('synced');
      return page.reachesHead ? (own ?? page.head) : undefined;
    };
    return { statement: this.log.selectPage(applied, token), take };
  }

  private async catchUp(): Promise<void> {
    try {
      while (!(await this.takePage()));
    } catch (error) {
      if (!this.failing) this.logger.error(`Cannot read the database: ${messageOf(error)}`);
      this.failing = true;
      this.emit('failed');
      throw error;
    }
    if (this.failing) this.logger.log('The database is back');
    this.failing = false;
  }

  /** Returns whether it reached the head. */
  private async takePage(): Promise<boolean> {
    const began = this.now();
    if (this.applied === NOWHERE) await this.restart();
    const { history } = this;
    const page = await this.log.pageAfter(history.applied);
    if (history !== this.history) return false;
    if (!this.continues(page)) {
      this.reset('The change log was pruned or restored past this instance');
      return false;
    }
    this.apply(page, began, page.head >= this.polledHead);
    return page.reachesHead;
  }

  /** Polls overlap, so a page may begin with entries that are already applied. */
  private continues({ isKnown, entries }: LogPage): boolean {
    const repeated = entries.findLast(({ revision }) => revision <= this.applied.revision);
    return isKnown && (!repeated || this.history.knows(repeated));
  }

  private apply(page: LogPage, began: Began, isLatest: boolean): void {
    const { head, evictions, members } = page;
    this.head = Math.max(this.head, head);
    for (const entry of page.entries) {
      if (entry.revision <= this.applied.revision) continue;
      this.history.apply(entry);
      this.emit('applied', entry);
    }
    if (!page.reachesHead || !isLatest) return;
    this.polledHead = head;
    this.emit('polled', { head, evictions, members, ...began });
  }

  private now(): Began {
    return { beganMs: this.clock.now(), beganWallMs: this.clock.wallNow() };
  }

  private async restart(): Promise<void> {
    await this.database.identity.refresh();
    const { history } = this;
    const start = await this.log.tail();
    if (history === this.history) this.history = new History(start);
  }

  private reset(reason: string): void {
    if (this.applied !== NOWHERE) this.logger.warn(`${reason}; cache dropped`);
    this.history = new History(NOWHERE);
    this.head = this.polledHead = -1;
    this.emit('reset');
  }
}
