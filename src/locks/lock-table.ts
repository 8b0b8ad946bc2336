import { setImmediate as endOfTurn } from 'node:timers/promises';
import { Injectable, type BeforeApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { ChangeLog, randomId, writeFailure } from '../changes/index.js';
import { Batcher, Problem, Ticker } from '../common/index.js';
import { Database, DatabaseFault, sql, type Sql, type Transaction } from '../database/index.js';
import { decide, type Decision, type Holding, type LockRequest } from './decide.js';

const MAX_BATCH = 500;
const MAX_QUEUED = 10_000;
const MAX_QUEUE_MS = 4000;
const PRUNE_EVERY_MS = 60_000;
const PRUNE_ROWS = 500;

interface Job extends LockRequest {
  /** No attempt starts after this. */
  lastStartMs: number;
}

/** `revision` is that of the commit, if it granted a lock. */
type Verdicts = Map<Job, Decision & { revision: number }>;
type Row = Holding & { name: string };

const busy = () =>
  new Problem('not_applied', 'The database is not keeping up with locks; nothing was changed.');

/** The one authority on who holds a lock. Requests that arrive together share a commit. */
@Injectable()
export class LockTable implements OnModuleInit, BeforeApplicationShutdown {
  private readonly batches = new Batcher((jobs: Job[]) => this.commit(jobs), MAX_BATCH);
  private readonly pruner = new Ticker(() => this.prune());
  private queued = 0;
  private stopped = false;

  constructor(
    private readonly database: Database,
    private readonly log: ChangeLog,
  ) {}

  async submit(request: LockRequest): Promise<Decision & { revision: number }> {
    if (this.queued >= MAX_QUEUED) throw busy();
    const job = { ...request, lastStartMs: performance.now() + MAX_QUEUE_MS };
    this.queued++;
    const verdicts = await this.batches.ask(job).finally(() => this.queued--);
    const verdict = verdicts.get(job);
    if (!verdict) throw busy();
    return verdict;
  }

  /** Runs at the start too, or instances that live less than a minute would never prune. */
  onModuleInit(): void {
    this.pruner.start(PRUNE_EVERY_MS);
    void this.pruner.tick();
  }

  beforeApplicationShutdown(): Promise<void> {
    this.stopped = true;
    return this.pruner.stop();
  }

  private async commit(batch: Job[]): Promise<Verdicts> {
    const jobs = batch.filter((job) => job.lastStartMs > performance.now());
    if (jobs.length === 0) return new Map();
    try {
      return await this.database.writes.transaction((transaction) => this.apply(transaction, jobs));
    } catch (error) {
      const kind = error instanceof DatabaseFault && error.kind;
      // An absent row cannot be locked, so two first grants meet as a duplicate key.
      if (kind === 'conflict' || kind === 'locked') return this.commit(jobs);
      if (kind !== 'unknown') throw writeFailure(error);
      const detail = 'The database did not confirm the commit, so the lock may have changed.';
      throw new Problem('outcome_unknown', detail, {}, { cause: error });
    }
  }

  private async apply(transaction: Transaction, jobs: Job[]): Promise<Verdicts> {
    const { forUpdate, nowMs } = this.database.dialect;
    const names = [...new Set(jobs.map((job) => job.name))];
    const [rows, [{ now }]] = (await transaction.run([
      sql`SELECT name, holder, expires_at FROM lock_grant WHERE name IN (${names}) ${forUpdate}`,
      sql`SELECT ${nowMs} AS now`,
    ])) as [Row[], [{ now: number }]];

    const live = rows.filter((row) => row.expires_at > now);
    const holdings = new Map<string, Holding>(live.map((row) => [row.name, row]));
    const verdicts: Verdicts = new Map(
      jobs.map((job) => [job, { ...decide(holdings, job, now), revision: 0 }]),
    );
    const accepted = jobs.filter((job) => verdicts.get(job)?.accepted);
    if (accepted.length === 0) return verdicts;

    const grants = accepted.some((job) => job.action === 'acquire');
    const results = await transaction.commit([
      ...rewrite(new Set(accepted.map((job) => job.name)), rows, holdings),
      ...(grants ? this.log.append(randomId(), new Set()) : []),
      sql`SELECT revision FROM change_clock WHERE id = 1`,
    ]);
    const [{ revision }] = results.findLast(Array.isArray) as [{ revision: number }];
    for (const verdict of verdicts.values()) verdict.revision = revision;
    return verdicts;
  }

  private async prune(): Promise<void> {
    const { control, writes, dialect } = this.database;
    const expired = sql`expires_at <= ${dialect.nowMs}`;
    while (!this.stopped) {
      const rows = await control.read<{ name: string }>(
        sql`SELECT name FROM lock_grant WHERE ${expired} LIMIT ${PRUNE_ROWS}`,
      );
      if (rows.length === 0) return;
      const names = rows.map(({ name }) => name);
      await writes.transaction((transaction) =>
        transaction.commit([sql`DELETE FROM lock_grant WHERE name IN (${names}) AND ${expired}`]),
      );
      if (rows.length < PRUNE_ROWS) return;
      await endOfTurn();
    }
  }
}

/** Deletes only rows that were read and locked, so that a rival's new row fails the INSERT. */
function rewrite(changed: Set<string>, before: Row[], after: Map<string, Holding>): Sql[] {
  const gone = before.map(({ name }) => name).filter((name) => changed.has(name));
  const kept = [...changed].sort().flatMap((name) => {
    const holding = after.get(name);
    return holding ? sql`(${name}, ${holding.holder}, ${holding.expires_at})` : [];
  });
  return [
    ...(gone.length > 0 ? [sql`DELETE FROM lock_grant WHERE name IN (${gone})`] : []),
    ...(kept.length > 0 ? [sql`INSERT INTO lock_grant VALUES ${kept}`] : []),
  ];
}
