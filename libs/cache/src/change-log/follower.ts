import { EventEmitter } from 'node:events';
import { Injectable, Logger } from '@nestjs/common';
import { Batcher, Clock, messageOf } from '../common/index.js';
import { Database } from '../database/index.js';
import { ChangeLog, type LogEntry, type LogPage } from './change-log.js';
import { History } from './history.js';
import type { Stamp } from './tags.js';

/** A poll that reached the head of the log. */
export interface Polled extends Pick<LogPage, 'head' | 'evictions' | 'members'> {
  /** When it began, by the monotonic clock and by the wall clock. */
  beganMs: number;
  beganWallMs: number;
}

/** Where a follower stands from a reset until its next poll. No stamp is good there. */
const NOWHERE: Stamp = { revision: -1, token: 0 };

/** Takes the log in. `reset` means that the history was replaced, and all that is cached is void. */
@Injectable()
export class Follower extends EventEmitter<{
  applied: [LogEntry];
  polled: [Polled];
  failed: [];
  reset: [];
}> {
  history = new History(NOWHERE);
  /** The newest revision seen in the database. */
  head = -1;
  /** Whether the last poll failed. */
  failing = false;

  private readonly logger = new Logger('Changes');
  private readonly polls = new Batcher<never, undefined>(() => this.catchUp());

  constructor(
    private readonly log: ChangeLog,
    private readonly database: Database,
    private readonly clock: Clock,
  ) {
    super();
    database.identity.on('changed', () =>
      this.reset('The database has restarted, moved or been restored'),
    );
  }

  get applied(): Stamp {
    return this.history.applied;
  }

  /** Resolves once all that was committed before this call has been applied. */
  poll(): Promise<undefined> {
    return this.polls.ask();
  }

  /** Asks for a poll that nobody waits for. */
  prompt(): void {
    this.poll().catch(() => undefined);
  }

  private async catchUp(): Promise<undefined> {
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
    const [beganMs, beganWallMs] = [this.clock.now(), this.clock.wallNow()];
    if (this.applied === NOWHERE) await this.restart();
    const { history } = this;
    const page = await this.log.pageAfter(history.applied);
    const { head, evictions, members, isKnown, entries, reachesHead } = page;
    if (history !== this.history) return false;
    this.head = head;
    if (!isKnown) {
      this.reset('The change log was pruned or restored past this instance');
      return false;
    }

    for (const entry of entries) {
      history.apply(entry);
      this.emit('applied', entry);
    }
    if (reachesHead) this.emit('polled', { head, evictions, members, beganMs, beganWallMs });
    return reachesHead;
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
    this.emit('reset');
  }
}
