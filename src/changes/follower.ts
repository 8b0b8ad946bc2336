import { EventEmitter } from 'node:events';
import { Logger } from '@nestjs/common';
import { Batcher, messageOf } from '../common/index.js';
import type { ChangeLog, LogPage } from './change-log.js';
import { History } from './history.js';
import type { Stamp } from './tags.js';

/** A poll that reached the head of the log. */
export interface Polled extends Omit<LogPage, 'entries'> {
  /** When it began, by the monotonic clock and by the wall clock. */
  beganMs: number;
  beganWallMs: number;
}

/** Takes the log in. `reset` means that the history was replaced, and all that is cached is void. */
export class Follower extends EventEmitter<{ polled: [Polled]; reset: [] }> {
  history: History;
  /** The newest revision seen in the database. */
  head: number;
  /** Whether the last poll failed. */
  failing = false;

  private readonly logger = new Logger('Changes');
  private readonly polls = new Batcher<never, undefined>(() => this.catchUp());

  constructor(
    private readonly log: ChangeLog,
    start: Stamp,
  ) {
    super();
    this.history = new History(start);
    this.head = start.revision;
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
      throw error;
    }
    if (this.failing) this.logger.log('The database is back');
    this.failing = false;
  }

  /** Returns whether it reached the head. */
  private async takePage(): Promise<boolean> {
    const [beganMs, beganWallMs] = [performance.now(), Date.now()];
    const { revision, token } = this.applied;
    const { head, evictions, members, entries } = await this.log.page(revision);
    this.head = head;

    const unbroken = entries.every((entry, index) => entry.revision === revision + index);
    if (entries[0]?.token !== token) {
      this.logger.warn('The change log was pruned or restored past this instance; cache dropped');
      this.history = new History(await this.log.tail());
      this.emit('reset');
      return false;
    }
    if (!unbroken || (entries.length === 1 && head !== revision)) {
      throw new Error('change_log and change_clock disagree; were they edited by hand?');
    }
    for (const entry of entries.slice(1)) this.history.apply(entry);
    if (this.applied.revision < head) return false;
    this.emit('polled', { head, evictions, members, beganMs, beganWallMs });
    return true;
  }
}
