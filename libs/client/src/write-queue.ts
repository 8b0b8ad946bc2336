import type { Footprint } from './order.js';
import { afterTurn } from './turn.js';

export interface Job {
  readonly footprint: Footprint;
  /** How many calls it holds, if more than one. */
  readonly calls?: number;
  /** Never rejects. */
  run(): Promise<void>;
}

/** A third of what an instance lets wait, so that one client's burst does not shut others out. */
const MAX_CALLS_IN_FLIGHT = 16_000;

interface Entry {
  job: Job;
  isRunning: boolean;
  next?: Entry;
}

/** Browsers slow timers down. */
const atEndOfTurn = afterTurn ?? ((work: () => void) => queueMicrotask(work));

/** Runs a bounded number of jobs at once. A job waits for each earlier one that it conflicts with. */
export class WriteQueue {
  readonly #limit: number;
  #first?: Entry;
  #last?: Entry;
  #running = 0;
  #calls = 0;
  #isScheduled = false;

  constructor(limit: number) {
    this.#limit = limit;
  }

  add(job: Job): void {
    const entry = { job, isRunning: false };
    if (this.#last) this.#last.next = entry;
    else this.#first = entry;
    this.#last = entry;
    this.#schedule();
  }

  #schedule(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    atEndOfTurn(() => {
      this.#isScheduled = false;
      this.#startJobs();
    });
  }

  /** Looks only so far ahead, so that a long queue costs no more than a short one. */
  #startJobs(): void {
    const earlier: Footprint[] = [];
    for (let entry = this.#first; entry; entry = entry.next) {
      if (this.#running >= this.#limit || earlier.length >= 2 * this.#limit) return;
      if (this.#calls >= MAX_CALLS_IN_FLIGHT) return;
      const { footprint } = entry.job;
      if (!entry.isRunning && !earlier.some((each) => each.conflictsWith(footprint))) {
        void this.#run(entry);
      }
      earlier.push(footprint);
    }
  }

  async #run(entry: Entry): Promise<void> {
    const { calls = 1 } = entry.job;
    entry.isRunning = true;
    this.#running++;
    this.#calls += calls;
    await entry.job.run();
    this.#running--;
    this.#calls -= calls;
    this.#remove(entry);
    if (this.#first) this.#schedule();
  }

  #remove(entry: Entry): void {
    let before: Entry | undefined;
    for (let each = this.#first; each && each !== entry; each = each.next) before = each;
    if (before) before.next = entry.next;
    else this.#first = entry.next;
    if (this.#last === entry) this.#last = before;
  }
}
