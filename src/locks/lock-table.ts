import { Injectable, type BeforeApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import {
  ChangeLog,
  GroupCommit,
  randomId,
  stateOfRows,
  type BatchWriter,
  type Committed,
  type RowName,
  type RowStates,
} from '../changes/index.js';
import { Problem } from '../common/index.js';
import { Settings } from '../config/index.js';
import {
  Database,
  deleteExpired,
  sql,
  type Results,
  type Sql,
  type Transaction,
} from '../database/index.js';
import { Ledger, type Codec } from '../idempotency/index.js';
import { Chore } from '../metrics/index.js';
import { decide, type Decision, type Holding, type LockRequest } from './decide.js';
import type { Grant } from './lock.dto.js';

const PRUNE_EVERY_MS = 60_000;

export interface LockJob extends LockRequest {
  /** For an acquire: what the caller gets besides the fence. */
  grant?: Omit<Grant, 'fence'>;
  once?: { key: string; fingerprint: string };
}

export interface Verdict extends Decision {
  grant?: Grant;
  replayed?: boolean;
}

type Row = Holding & { name: string };

const VERDICTS: Codec<Verdict> = {
  encode: (verdict) => JSON.stringify(verdict),
  decode: (text) => JSON.parse(text) as Verdict,
};

/** The one authority on who holds a lock. Requests that arrive together share a commit. */
@Injectable()
export class LockTable
  implements BatchWriter<LockJob, Verdict | Problem>, OnModuleInit, BeforeApplicationShutdown
{
  private readonly commits = new GroupCommit(this);
  private readonly table: Sql;
  private readonly pruning = new Chore('lock pruning', (stopping) =>
    deleteExpired(this.database, { table: sql`lock_grant`, key: sql`name` }, stopping),
  );

  constructor(
    private readonly settings: Settings,
    private readonly database: Database,
    private readonly log: ChangeLog,
  ) {
    this.table = database.dialect.byPrimaryKey('lock_grant');
  }

  async submit(job: LockJob): Promise<Verdict> {
    const verdict = await this.commits.submit(job);
    if (verdict instanceof Problem) throw verdict;
    return verdict;
  }

  /** Runs at the start too, or instances that live less than a minute would never prune. */
  onModuleInit(): void {
    this.pruning.start(PRUNE_EVERY_MS);
    void this.pruning.run();
  }

  beforeApplicationShutdown(): Promise<void> {
    return this.pruning.stop();
  }

  weightOf = () => 4;
  rowsOf = ({ name }: LockJob) => [name];
  riskOf = () => undefined;

  probe(names: RowName[]): Promise<RowStates> {
    return stateOfRows(this.database, [
      sql`SELECT name FROM ${this.table} WHERE name IN (${names})`,
    ]);
  }

  /** No cache holds a lock, so there is nobody to wait for. */
  async write(jobs: LockJob[]): Promise<Committed<(Verdict | Problem)[]>> {
    const result = await this.database.writes.transaction((each) => this.apply(each, jobs));
    return { result, acknowledged: Promise.resolve() };
  }

  private async apply(transaction: Transaction, jobs: LockJob[]): Promise<(Verdict | Problem)[]> {
    const { dialect } = this.database;
    const names = [...new Set(jobs.map((job) => job.name))];
    const [rows, [{ now }], ...records] = (await transaction.run([
      sql`SELECT name, holder, expires_at FROM ${this.table} WHERE name IN (${names}) ${dialect.forUpdate}`,
      sql`SELECT ${dialect.nowMs} AS now`,
      ...Ledger.find(
        jobs.flatMap(({ once }) => once?.key ?? []),
        dialect,
      ),
    ])) as [Row[], [{ now: number }], ...Results];
    const ledger = new Ledger(records, VERDICTS);
    const live = rows.filter((row) => row.expires_at > now);
    const holdings = new Map<string, Holding>(live.map((row) => [row.name, row]));

    const changed = new Set<string>();
    const grants: Grant[] = [];
    const verdicts = jobs.map((job) => {
      const { once } = job;
      const earlier = once && ledger.recall(once.key, once.fingerprint);
      if (earlier) return earlier instanceof Problem ? earlier : { ...earlier, replayed: true };
      const verdict: Verdict = decide(holdings, job, now);
      if (!verdict.accepted) return verdict;
      changed.add(job.name);
      if (job.grant) {
        const { token, waited_ms } = job.grant;
        grants.push((verdict.grant = { token, fence: 0, waited_ms }));
      }
      if (once) ledger.record(once.key, once.fingerprint, verdict);
      return verdict;
    });

    // A fence is a revision. With nothing to write, the entry makes us wait for a sync of what we saw.
    const statements = [
      ...rewrite(changed, rows, holdings),
      ...(grants.length > 0 || changed.size === 0 ? this.log.append(randomId(), new Set()) : []),
      sql`SELECT revision FROM change_clock WHERE id = 1`,
    ];
    const results = await transaction[ledger.isUnchanged ? 'commit' : 'run'](statements);
    const [{ revision }] = results[statements.length - 1] as [{ revision: number }];
    for (const grant of grants) grant.fence = revision;
    if (!ledger.isUnchanged) await transaction.commit(ledger.save(this.settings.idempotencyTtlMs));
    return verdicts;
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
