import { setImmediate as endOfTurn } from 'node:timers/promises';
import { Problem } from '../common/index.js';
import { DatabaseFault, type Transaction } from '../database/index.js';
import { metrics } from '../metrics/index.js';
import { writeFailure, type Committer, type Plan } from './committer.js';

export interface BatchWriter<Request, Result> {
  /** Roughly how many rows a request touches. */
  weightOf(request: Request): number;
  /** Requests that would wait for the same row should share a lane. */
  laneOf(request: Request): string;
  /** Gives one result per request, in order. It may be run again after a rollback. */
  write(transaction: Transaction, requests: Request[]): Promise<Plan<Result[]>>;
}

interface Job<Request, Result> {
  request: Request;
  weight: number;
  /** No attempt starts after this. */
  lastStartMs: number;
  fault?: unknown;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

const MAX_BATCH_WEIGHT = 2000;
const MAX_WAITING_WEIGHT = 50_000;
const MAX_WAIT_MS = 5000;
const RERUNS_TOGETHER = 2;
const RERUNS_ALONE = 20;

function overloaded(): Problem {
  metrics.sheds.write_queue++;
  return new Problem(
    'not_applied',
    'Too many writes are waiting; nothing was changed. Retry shortly.',
  );
}

/** Writes that arrive while a transaction is in flight form the next one. */
export class GroupCommit<Request, Result> {
  /** The weight of all requests that are not yet answered. */
  depth = 0;

  private readonly queue: Job<Request, Result>[] = [];
  private draining = false;
  /** Lanes that met a locked row. They wait apart, so that other writes go on. */
  private readonly parked = new Map<string, Job<Request, Result>[]>();

  constructor(
    private readonly committer: Committer,
    private readonly writer: BatchWriter<Request, Result>,
  ) {}

  submit(request: Request): Promise<Result> {
    const weight = this.writer.weightOf(request);
    if (this.depth + weight > MAX_WAITING_WEIGHT) return Promise.reject(overloaded());
    this.depth += weight;
    return new Promise((resolve, reject) => {
      const lastStartMs = performance.now() + MAX_WAIT_MS;
      this.enqueue({ request, weight, lastStartMs, resolve, reject });
    });
  }

  private enqueue(job: Job<Request, Result>): void {
    const lane = this.parked.size > 0 && this.parked.get(this.writer.laneOf(job.request));
    (lane || this.queue).push(job);
    if (!this.draining) void this.drain();
  }

  private async drain(): Promise<void> {
    this.draining = true;
    while (this.queue.length > 0) {
      await endOfTurn();
      for (const job of await this.attempt(takeBatch(this.queue))) this.park(job);
    }
    this.draining = false;
  }

  private park(job: Job<Request, Result>): void {
    const name = this.writer.laneOf(job.request);
    const lane = this.parked.get(name);
    if (lane) lane.push(job);
    else void this.drainLane(name, [job]);
  }

  private async drainLane(name: string, lane: Job<Request, Result>[]): Promise<void> {
    this.parked.set(name, lane);
    let blocked;
    do {
      await endOfTurn();
      blocked = await this.attempt(takeBatch(lane));
      lane.unshift(...blocked);
    } while (blocked.length > 0);
    this.parked.delete(name);
    for (const job of lane) this.enqueue(job);
  }

  /** Answers the jobs, except those that it returns: they met a locked row. */
  private async attempt(
    batch: Job<Request, Result>[],
    reruns = 0,
  ): Promise<Job<Request, Result>[]> {
    const jobs = this.dropLate(batch);
    if (jobs.length === 0) return [];
    try {
      await this.commit(jobs);
      return [];
    } catch (error) {
      for (const job of jobs) job.fault = error;
      const kind = error instanceof DatabaseFault ? error.kind : 'rejected';
      if (kind === 'locked') return jobs;
      const patience = jobs.length > 1 ? RERUNS_TOGETHER : RERUNS_ALONE;
      if (kind === 'conflict' && reruns < patience) return this.attempt(jobs, reruns + 1);
      if ((kind === 'conflict' || kind === 'rejected') && jobs.length > 1) {
        // Halving finds the request at fault, and lets the others through.
        const later = jobs.splice(jobs.length >> 1);
        return [...(await this.attempt(jobs)), ...(await this.attempt(later))];
      }
      for (const job of jobs) this.fail(job);
      return [];
    }
  }

  private async commit(jobs: Job<Request, Result>[]): Promise<void> {
    const requests = jobs.map((job) => job.request);
    const { result, acknowledged } = await this.committer.commit((transaction) =>
      this.writer.write(transaction, requests),
    );
    metrics.batchSize.observe(jobs.length);
    void acknowledged.then(() => {
      jobs.forEach((job, index) => {
        this.depth -= job.weight;
        job.resolve(result[index] as Result);
      });
    });
  }

  private dropLate(jobs: Job<Request, Result>[]): Job<Request, Result>[] {
    const nowMs = performance.now();
    for (const job of jobs) if (job.lastStartMs < nowMs) this.fail(job);
    return jobs.filter((job) => job.lastStartMs >= nowMs);
  }

  private fail(job: Job<Request, Result>): void {
    this.depth -= job.weight;
    job.reject(job.fault ? writeFailure(job.fault) : overloaded());
  }
}

function takeBatch<Item extends { weight: number }>(queue: Item[]): Item[] {
  let weight = 0;
  const tooMuch = queue.findIndex((job) => (weight += job.weight) > MAX_BATCH_WEIGHT);
  return queue.splice(0, tooMuch === -1 ? queue.length : Math.max(tooMuch, 1));
}
