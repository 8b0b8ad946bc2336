import { setImmediate as endOfTurn } from 'node:timers/promises';
import { metrics, Problem, shedCounter } from '../common/index.js';
import { DatabaseFault, writeFailure } from '../database/index.js';
import type { Committed } from './committer.js';
import { LockedRows, type RowName, type RowStates } from './locked-rows.js';

export interface BatchWriter<Request, Result> {
  /** Roughly how many rows a request touches. */
  weightOf(request: Request): number;
  rowsOf(request: Request): RowName[];
  /** Finds out which of these rows exist, and which are locked, without waiting for any. */
  probe(rows: RowName[]): Promise<RowStates>;
  /** What else the request would lock, which a probe cannot see. Like risks share a queue. */
  riskOf(request: Request): string | undefined;
  /** Commits, and gives one result per request, in order. It may be run again after a rollback. */
  write(requests: Request[], admit: Admit<Request>): Promise<Committed<Result[]>>;
}

/** Adds to the batch, and gives, the requests that have queued since: up to the first that does not fit. */
export type Admit<Request> = (fits: (request: Request) => boolean) => Request[];

interface Job<Request> {
  request: Request;
  weight: number;
  /** No attempt starts after this. */
  lastStartMs: number;
  fault?: unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

const MAX_BATCH_WEIGHT = 2000;
const ENOUGH_WEIGHT = 20;
const BUSY_TURN_MS = 0.15;
const MAX_GATHER_MS = 5;
const MAX_WAITING_WEIGHT = 50_000;
const MAX_PARKED_WEIGHT = 10_000;
const MAX_WAIT_MS = 5000;
const RERUNS_TOGETHER = 2;
const RERUNS_ALONE = 20;
const RETRY_ADVICE = { unknown: 'A retry with the same Idempotency-Key is safe.' };
const MAIN = 'main';
const ROW_LOCKED = new DatabaseFault('locked', 'a row that the write names is locked');

const countShed = shedCounter('write_queue');

function overloaded(): Problem {
  countShed();
  return new Problem(
    'not_applied',
    'Too many writes are waiting; nothing was changed. Retry shortly.',
  );
}

/**
 * Writes that arrive while a transaction is in flight form the next one.
 *
 * Once a batch has waited in vain for a lock, requests that name a locked row are parked, holding
 * nothing, until it is free. Those that might meet another lock leave the main queue for a side one.
 */
export class GroupCommit<Request, Result> {
  /** The weight of all requests that are not yet answered. */
  depth = 0;
  private readonly queues = new Map<string, Job<Request>[]>();
  private readonly locked = new LockedRows((rows) => this.writer.probe(rows));
  private readonly parked: Job<Request>[] = [];
  private parkedWeight = 0;

  constructor(private readonly writer: BatchWriter<Request, Result>) {
    this.locked.on('probed', () => {
      this.parkedWeight = 0;
      for (const job of this.dropLate(this.parked.splice(0))) this.enqueue(job, MAIN);
    });
  }

  submit(request: Request): Promise<Result> {
    const weight = this.writer.weightOf(request);
    if (this.depth + weight > MAX_WAITING_WEIGHT) return Promise.reject(overloaded());
    this.depth += weight;
    return new Promise((resolve, reject) => {
      const lastStartMs = performance.now() + MAX_WAIT_MS;
      this.enqueue({ request, weight, lastStartMs, resolve, reject }, MAIN);
    });
  }

  private enqueue(job: Job<Request>, name: string): void {
    if (this.parks(job)) return;
    const queue = this.queues.get(name);
    if (queue) queue.push(job);
    else void this.drain(name, [job]);
  }

  private async drain(name: string, queue: Job<Request>[]): Promise<void> {
    this.queues.set(name, queue);
    while (queue.length > 0) {
      await this.gather(queue);
      let jobs = this.dropLate(takeBatch(queue));
      if (name === MAIN && this.locked.isRecent) jobs = await this.screen(jobs);
      queue.unshift(...(await this.attempt(jobs, name, queue)));
    }
    this.queues.delete(name);
  }

  /**
   * A commit costs as much CPU as dozens of reads. So while the event loop is busy, a small batch
   * waits a little for more writes. On an idle one it waits only for the end of the turn.
   */
  private async gather(queue: Job<Request>[]): Promise<void> {
    const startMs = performance.now();
    for (let turnMs = startMs; ;) {
      await endOfTurn();
      const nowMs = performance.now();
      if (nowMs - turnMs < BUSY_TURN_MS || nowMs - startMs > MAX_GATHER_MS) return;
      if (queue.reduce((sum, job) => sum + job.weight, 0) >= ENOUGH_WEIGHT) return;
      turnMs = nowMs;
    }
  }

  /** Returns the jobs that are sure not to wait. A row may be locked only for another's commit. */
  private async screen(jobs: Job<Request>[]): Promise<Job<Request>[]> {
    const states = await this.locked.probe(this.rowsOf(jobs));
    return jobs.filter((job) => {
      const rows = this.writer.rowsOf(job.request);
      const risk =
        (rows.some((row) => states.locked.has(row)) && 'locked row') ||
        (rows.some((row) => !states.present.has(row)) && 'new row') ||
        this.writer.riskOf(job.request);
      if (risk) this.enqueue(job, risk);
      return !risk;
    });
  }

  /** Answers or parks the jobs, except those that it returns: they should be tried again. */
  private async attempt(
    batch: Job<Request>[],
    queue: string,
    waiting: Job<Request>[] = [],
    reruns = 0,
  ): Promise<Job<Request>[]> {
    const jobs = this.dropLate(batch).filter((job) => !this.parks(job));
    if (jobs.length === 0) return [];
    try {
      await this.commit(jobs, waiting);
      return [];
    } catch (error) {
      for (const job of jobs) job.fault = error;
      const kind = error instanceof DatabaseFault ? error.kind : 'rejected';
      if (kind === 'locked') {
        const isExplained = await this.locked.search(this.rowsOf(jobs));
        if (isExplained || queue === MAIN || jobs.length === 1) return jobs;
      }
      const patience = jobs.length > 1 ? RERUNS_TOGETHER : RERUNS_ALONE;
      if (kind === 'conflict' && reruns < patience)
        return this.attempt(jobs, queue, [], reruns + 1);
      if (kind !== 'unreachable' && kind !== 'unknown' && jobs.length > 1) {
        // Halving finds the request at fault, and lets the others through.
        const later = jobs.splice(jobs.length >> 1);
        return [...(await this.attempt(jobs, queue)), ...(await this.attempt(later, queue))];
      }
      for (const job of jobs) this.fail(job);
      return [];
    }
  }

  private async commit(jobs: Job<Request>[], waiting: Job<Request>[]): Promise<void> {
    let isOpen = true;
    const admit: Admit<Request> = (fits) => {
      let room = jobs.reduce((left, job) => left - job.weight, MAX_BATCH_WEIGHT);
      const joining = takeWhile(
        waiting,
        (job) => isOpen && (room -= job.weight) >= 0 && fits(job.request),
      );
      jobs.push(...joining);
      return joining.map((job) => job.request);
    };
    const { result, acknowledged } = await this.writer
      .write(
        jobs.map((job) => job.request),
        admit,
      )
      // A transaction that was given up on may still wake.
      .finally(() => (isOpen = false));
    metrics.batchSize.observe(jobs.length);
    void acknowledged.then(() => {
      jobs.forEach((job, index) => {
        this.depth -= job.weight;
        job.resolve(result[index]);
      });
    });
  }

  private rowsOf(jobs: Job<Request>[]): RowName[] {
    return jobs.flatMap((job) => this.writer.rowsOf(job.request));
  }

  /** Returns whether the job names a locked row, and so has been parked or refused. */
  private parks(job: Job<Request>): boolean {
    const { locked, writer } = this;
    if (locked.isEmpty || !writer.rowsOf(job.request).some((row) => locked.has(row))) return false;
    job.fault = ROW_LOCKED;
    if (this.parkedWeight + job.weight > MAX_PARKED_WEIGHT) {
      this.fail(job);
    } else {
      this.parkedWeight += job.weight;
      this.parked.push(job);
    }
    return true;
  }

  private dropLate(jobs: Job<Request>[]): Job<Request>[] {
    const nowMs = performance.now();
    for (const job of jobs) if (job.lastStartMs < nowMs) this.fail(job);
    return jobs.filter((job) => job.lastStartMs >= nowMs);
  }

  private fail(job: Job<Request>): void {
    this.depth -= job.weight;
    job.reject(job.fault ? writeFailure(job.fault, RETRY_ADVICE) : overloaded());
  }
}

function takeBatch<Item extends { weight: number }>(queue: Item[]): Item[] {
  let weight = 0;
  return takeWhile(
    queue,
    (job, index) => (weight += job.weight) <= MAX_BATCH_WEIGHT || index === 0,
  );
}

function takeWhile<Item>(queue: Item[], isTaken: (item: Item, index: number) => boolean): Item[] {
  const end = queue.findIndex((item, index) => !isTaken(item, index));
  return queue.splice(0, end === -1 ? queue.length : end);
}
