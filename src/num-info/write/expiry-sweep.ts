import { Injectable } from '@nestjs/common';
import { Chores, Database, GroupCommit, sql, type Sql } from '#cache';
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
export class ExpirySweep {
  /** Its own, so that callers' writes do not queue behind it. */
  private readonly writes: GroupCommit<Write, Outcome>;
  private readonly table: Sql;

  constructor(
    private readonly database: Database,
    writer: CounterWriter,
    chores: Chores,
  ) {
    this.writes = new GroupCommit(writer);
    const index = { mysql: 'num_info_expiry', sqlite: 'num_info_expiry' };
    this.table = database.dialect.indexed('num_info', index);
    chores.every(EVERY_MS, 'counter expiry', (stopping) => this.sweep(stopping));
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
