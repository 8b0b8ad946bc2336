import { Injectable } from '@nestjs/common';
import {
  ChangeLog,
  Chores,
  Database,
  GroupCommit,
  Problem,
  pruneExpired,
  randomId,
  sql,
  stateOfRows,
  type BatchWriter,
  type Committed,
  type Results,
  type RowName,
  type RowStates,
  type Sql,
  type Transaction,
} from '#cache';
import { Settings } from '../config/index.js';
import { Ledger, type Codec } from '../idempotency/index.js';
import type { Grant } from './lock.dto.js';

export interface Holding {
  /** The digest of the holder's token. */
  holder: string;
  /** In ms, by the database's clock. */
  expires_at: number;
}

export interface LockRequest {
  action: 'acquire' | 'extend' | 'release';
  name: string;
  holder: string;
  ttlMs: number;
}

export interface Decision {
  accepted: boolean;
  /** How long the lock stays held afterwards, by anyone. */
  heldMs: number;
}

/** Applies one request to the holdings, which hold no expired lock. */
function decide(holdings: Map<string, Holding>, request: LockRequest, now: number): Decision {
  const { action, name, holder, ttlMs } = request;
  const current = holdings.get(name);
  const accepted = action === 'acquire' ? !current : current?.holder === holder;
  if (accepted && action === 'release') {
    holdings.delete(name);
  } else if (accepted) {
    // Never shorter: a delayed extension must not undercut a later one that the holder relies on.
    holdings.set(name, { holder, expires_at: Math.max(now + ttlMs, current?.expires_at ?? 0) });
  }
  return { accepted, heldMs: (holdings.get(name)?.expires_at ?? now) - now };
}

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
export class LockTable implements BatchWriter<LockJob, Verdict | Problem> {
  private readonly commits = new GroupCommit(this);
  private readonly table: Sql;

  constructor(
    private readonly settings: Settings,
    private readonly database: Database,
    private readonly log: ChangeLog,
    chores: Chores,
  ) {
    this.table = database.dialect.indexed('lock_grant', { mysql: 'PRIMARY' });
    const prune = (stopping: AbortSignal) =>
      pruneExpired(database, sql`lock_grant`, sql`name`, stopping);
    // At the start too, or instances that live less than a minute would never prune.
    void chores.every(PRUNE_EVERY_MS, 'lock pruning', prune).run();
  }

  async submit(job: LockJob): Promise<Verdict> {
    const verdict = await this.commits.submit(job);
    if (verdict instanceof Problem) throw verdict;
    return verdict;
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
      ...Ledger.find(jobs.flatMap(({ once }) => once?.key ?? [])),
    ])) as [Row[], [{ now: number }], ...Results];
    const ledger = new Ledger(records, now, VERDICTS);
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
