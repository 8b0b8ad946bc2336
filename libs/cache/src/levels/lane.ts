import { setImmediate as endOfTurn } from 'node:timers/promises';
import { Problem, shedCounter } from '../common/index.js';
import { unavailable } from '../database/index.js';
import type { Demand } from './query.js';

/** With a margin, since a job that runs out of time has used the lane for nothing. */
const fits = (ms: number, demand: Demand) => 1.5 * ms < demand.remainingMs;

/** A refusal that its transport may hold back. */
export class LaneFull extends Problem {}

export interface LaneLimits {
  /** The weight that may run at once. */
  running: number;
  waiting: number;
}

/** A bounded share of the database for one kind of read, so that it cannot crowd out the others. */
export class Lane {
  private readonly queue: { weight: number; demand: Demand; start(may: boolean): void }[] = [];
  private readonly countShed: () => void;
  private running = 0;
  private waiting = 0;

  /** A moving average. */
  private jobMs = 0;

  constructor(
    /** Its jobs, in the plural. */
    private readonly name: string,
    private readonly limits: LaneLimits,
  ) {
    this.countShed = shedCounter(name);
  }

  /** Refuses a job that could not end in time, or that nobody wants by its turn. */
  async run<T>(job: () => Promise<T>, demand: Demand, weight = 1): Promise<T> {
    if (!(await this.enter(weight, demand))) {
      this.countShed();
      const { code, message } = unavailable(`Too many ${this.name} are waiting for the database`);
      throw new LaneFull(code, message);
    }
    const beganMs = performance.now();
    try {
      return await job();
    } finally {
      this.jobMs += (performance.now() - beganMs - this.jobMs) / 2;
      // On SQLite a job never yields, so the next one lets other work in first.
      void endOfTurn().then(() => this.leave(weight));
    }
  }

  private async enter(weight: number, demand: Demand): Promise<boolean> {
    if (this.queue.length === 0 && this.hasRoomFor(weight)) {
      this.running += weight;
      return true;
    }
    const waiting = this.waiting + weight;
    const neededMs = (1 + waiting / this.limits.running) * this.jobMs;
    if (waiting > this.limits.waiting || !fits(neededMs, demand)) return false;
    this.waiting = waiting;
    return new Promise((start) => this.queue.push({ weight, demand, start }));
  }

  private leave(weight: number): void {
    this.running -= weight;
    for (let next; (next = this.queue[0]) && this.hasRoomFor(next.weight); this.queue.shift()) {
      const may = next.demand.isWanted() && fits(this.jobMs, next.demand);
      this.waiting -= next.weight;
      if (may) this.running += next.weight;
      next.start(may);
    }
  }

  private hasRoomFor(weight: number): boolean {
    return this.running + weight <= this.limits.running;
  }
}
