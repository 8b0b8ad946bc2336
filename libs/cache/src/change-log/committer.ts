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
import { newToken, type Stamp, type Tag } from './tags.js';

/** How a transaction ends. */
export interface Plan<Result> {
  result: Result;
  /** Sent in one round trip with the log entry and the COMMIT. */
  statements: Sql[];

  tags: ReadonlySet<Tag>;
  /** Called once this instance has applied the entry. */
  onApplied?(stamp: Stamp): void;
}

export interface Committed<Result> {
  result: Result;
  /** The result must not be shown before this resolves. The next commit need not wait. */
  acknowledged: Promise<void>;
}

/** Commits data and its log entry together. */
@Injectable()
export class Committer {
  /** Whether the last commit found the database unable to take writes. */
  failing = false;

  constructor(
    private readonly database: Database,
    private readonly log: ChangeLog,
    private readonly follower: Follower,
    private readonly acknowledgements: Acknowledgements,
  ) {}

  async commit<Result>(
    work: (transaction: Transaction) => Promise<Plan<Result>>,
  ): Promise<Committed<Result>> {
    const token = newToken();
    const before = this.follower.applied.revision;
    const committed = metrics.commitSeconds.startTimer();
    const plan = await this.database.writes
      .transaction(async (transaction) => {
        const planned = await work(transaction);
        const { statements, tags } = planned;
        // InnoDB shows a commit before it is synced, and a transaction that writes nothing waits for
        // no sync. So a replay or a refusal writes an empty entry, or it could outlive what it saw.
        const entry = tags.size > 0 || statements.length === 0 ? this.log.append(token, tags) : [];
        await transaction.commit([...statements, ...entry]);
        return planned;
      })
      .catch((error: unknown) => {
        if (error instanceof DatabaseFault)
          this.failing = ['unreachable', 'unknown'].includes(error.kind);
        throw error;
      });
    this.failing = false;
    committed();
    const acknowledged = this.acknowledgements.settle(() => {
      const stamp = this.follower.history.find(token, before);
      if (stamp) plan.onApplied?.(stamp);
    });
    return { result: plan.result, acknowledged };
  }

  /** Makes every level on every instance forget what depends on these tags. */
  async invalidate(tags: Tag[]): Promise<void> {
    const plan = { result: undefined, statements: [], tags: new Set(tags) };
    const { acknowledged } = await this.commit(() => Promise.resolve(plan)).catch(
      (error: unknown) => {
        throw writeFailure(error);
      },
    );
    await acknowledged;
  }
}
