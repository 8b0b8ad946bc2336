import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { Chores, Database, Follower, GroupCommit, sql, type Sql } from '#cache';
import { Settings } from '../../config/index.js';
import { EXPIRY, TABLE } from '../keys.js';
import { CounterWriter, type Write } from './counter-writer.js';
import type { Outcome } from './outcome.js';

const EVERY_MS = 250;
/** Other writes may have to wait for one step. */
const COUNTERS_PER_STEP = 250n;

interface DueRow {
  info_key: string;
  returns_to: string | null;
  expires_at: number;
}

/** Expires the due counters that no write has met. */
@Injectable()
export class ExpirySweep implements OnApplicationBootstrap {
  /** Its own, so that callers' writes do not queue behind it. */
  private readonly writes: GroupCommit<Write, Outcome>;
  private readonly table: Sql;
  /** The last entry that may have set an expiry, as of the last sweep. */
  private sweptFor?: number;
  private nextSweepMs = 0;

  constructor(
    private readonly database: Database,
    private readonly follower: Follower,
    private readonly settings: Settings,
    writer: CounterWriter,
    private readonly chores: Chores,
  ) {
    this.writes = new GroupCommit(writer);
    const index = { mysql: 'num_info_expiry', sqlite: 'num_info_expiry' };
    this.table = database.dialect.indexed('num_info', index);
    follower.on('reset', () => (this.nextSweepMs = 0));
  }

  onApplicationBootstrap(): void {
    void this.chores
      .every(EVERY_MS, 'counter expiry', (stopping) => this.sweepIfDue(stopping))
      .run();
  }

  /** The log tells of new expiries, so an idle table is asked only for changes by hand. */
  private async sweepIfDue(stopping: AbortSignal): Promise<void> {
    const revision = this.follower.history.lastChange([EXPIRY, TABLE]);
    if (revision === this.sweptFor && performance.now() < this.nextSweepMs) return;
    const { writes, dialect } = this.database;
    const [first] = await writes.read<{ waitMs: number }>(
      sql`SELECT expires_at - ${dialect.nowMs} AS waitMs FROM ${this.table}
        WHERE expires_at IS NOT NULL ORDER BY expires_at LIMIT 1`,
    );
    const waitMs = Math.min(first?.waitMs ?? Infinity, this.settings.cacheTtlMs);
    [this.sweptFor, this.nextSweepMs] = [revision, performance.now() + waitMs];
    if (waitMs <= 0) await this.sweep(stopping);
  }

  /** It goes past counters that it cannot lock, and meets them again in the next sweep. */
  private async sweep(stopping: AbortSignal): Promise<void> {
    let due = await this.dueAfter();
    const failures: unknown[] = [];
    while (due.length > 0 && !stopping.aborted) {
      const [outcomes, next] = await Promise.all([
        Promise.allSettled(due.map((row) => this.expire(row))),
        due.length < COUNTERS_PER_STEP ? [] : this.dueAfter(due.at(-1)),
      ]);
      const failed = outcomes.find((each) => each.status === 'rejected');
      if (failed) failures[0] = failed.reason;
      // Another instance is ahead of this one.
      if (outcomes.every((each) => each.status === 'fulfilled' && !each.value.deleted)) break;
      due = next;
    }
    if (failures.length > 0) throw failures[0];
  }

  private expire({ info_key, returns_to }: DueRow): Promise<Outcome> {
    const targets = returns_to === null ? [info_key] : [info_key, returns_to];
    return this.writes.submit({ command: { op: 'expire', targets } });
  }

  private async dueAfter(last?: DueRow): Promise<DueRow[]> {
    const { writes, dialect } = this.database;
    const select = (where: Sql) => sql`SELECT * FROM (
      SELECT info_key, returns_to, expires_at FROM ${this.table} WHERE ${where}
      ORDER BY expires_at, info_key LIMIT ${COUNTERS_PER_STEP}) due`;
    const isDue = sql`expires_at <= ${dialect.nowMs}`;
    if (!last) return writes.read(select(isDue));
    // Two ranges, since neither engine makes one of a comparison of pairs.
    return writes.read(
      sql`${select(sql`expires_at = ${last.expires_at} AND info_key > ${last.info_key}`)}
        UNION ALL ${select(sql`expires_at > ${last.expires_at} AND ${isDue}`)}
        ORDER BY expires_at, info_key LIMIT ${COUNTERS_PER_STEP}`,
    );
  }
}
