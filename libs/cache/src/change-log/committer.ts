import { Injectable } from '@nestjs/common';
import { metrics } from '../common/index.js';
import {
  Database,
  DatabaseFault,
  writeFailure,
  type Sql,
  type Transaction,
} from '../database/index.js';
import { Acknowledgements } from './acknowledgements.js';
import { ChangeLog } from './change-log.js';
import { Follower } from './follower.js';
import { Lease } from './lease.js';
import { newToken, type Tag } from './tags.js';

/** How a transaction ends. */
export interface Plan<Result> {
  result: Result;
  /** Sent in one round trip with the log entry and the COMMIT. */
  statements: Sql[];
  /** Run once the entry has its revision, and so in the order of the commits. It needs tags. */
  inOrder?: Sql[];
  tags: ReadonlySet<Tag>;
  /** Stored with the entry, for the followers. */
  data?: string;
}

export interface Committed<Result> {
  result: Result;
  /** The result must not be shown before this resolves. The next commit need not wait. */
  acknowledged: Promise<void>;
}

/**
 * The next batch goes out at the end of this turn, and asks for that before the next tick. What
 * waits for this comes after it, and so runs while the database works.
 */
const afterNextBatch = () => new Promise((resolve) => process.nextTick(setImmediate, resolve));

/** Commits data and its log entry together. */
@Injectable()
export class Committer {
  /** Whether the last commit found the database unable to take writes. */
  failing = false;
  /** How many commits have been sent, and not yet answered. */
  inFlight = 0;

  constructor(
    private readonly database: Database,
    private readonly log: ChangeLog,
    private readonly follower: Follower,
    private readonly lease: Lease,
    private readonly acknowledgements: Acknowledgements,
  ) {}

  /** `work` is told the token that its entry will have. */
  async commit<Result>(
    work: (transaction: Transaction, token: number) => Promise<Plan<Result>>,
  ): Promise<Committed<Result>> {
    const token = newToken();
    const committed = metrics.commitSeconds.startTimer();
    const { result, takePoll } = await this.database.writes
      .transaction(async (transaction) => {
        const plan = await work(transaction, token);
        return { result: plan.result, takePoll: await this.send(transaction, token, plan) };
      })
      .catch((error: unknown) => {
        if (error instanceof DatabaseFault) this.failing = error.isDown;
        throw error;
      });
    this.failing = false;
    committed();
    const acknowledged = afterNextBatch().then(() => this.acknowledgements.settle(takePoll()));
    return { result, acknowledged };
  }

  /** A commit by itself, for a caller: it returns once acknowledged, or throws what they are told. */
  async write<Result>(work: (transaction: Transaction) => Promise<Plan<Result>>): Promise<Result> {
    const { result, acknowledged } = await this.commit(work).catch((error: unknown) => {
      throw writeFailure(error);
    });
    await acknowledged;
    return result;
  }

  /** Makes every level on every instance forget what depends on these tags. */
  invalidate(tags: Tag[]): Promise<void> {
    const plan = { result: undefined, statements: [], tags: new Set(tags) };
    return this.write(() => Promise.resolve(plan));
  }

  /** What it returns applies the poll that went with the commit, and gives its revision if it can. */
  private async send(transaction: Transaction, token: number, plan: Plan<unknown>) {
    const { statements, inOrder = [], tags, data } = plan;
    // InnoDB shows a commit before it is synced, and a transaction that writes nothing waits for
    // no sync. So a replay or a refusal writes an empty entry, or it could outlive what it saw.
    const hasEntry = tags.size > 0 || statements.length === 0;
    const all = [
      ...statements,
      ...(hasEntry ? this.log.append(token, tags, data) : []),
      ...inOrder,
    ];
    const poll = this.follower.attach(token, { tags: [...tags], data });
    if (hasEntry) this.lease.foretell();
    this.inFlight++;
    const results = await transaction.commit(all, poll.statement).finally(() => this.inFlight--);
    return () => {
      try {
        return poll.take(results.at(-1) ?? []);
      } catch {
        // The write stands. An ordinary poll follows, and reports what is wrong.
        return undefined;
      }
    };
  }
}
