import { Problem } from '../common/index.js';

export const READ_DEADLINE_MS = 4500;
const CHECK_EVERY_MS = 50;

/** Whether a caller still waits for its answer. It is cheaper than a signal for each request. */
export type Presence = () => boolean;

export const unavailable = (reason: string, cause?: unknown) =>
  new Problem('unavailable', `${reason}, so a fresh value cannot be given.`, {}, { cause });

export const late = () => unavailable('The database did not answer in time');

/** Who waits for a load, and until when. Work that is not wanted must not start or go on. */
export class Demand {
  /** Set for good once every caller was found to have left. */
  isAbandoned = false;
  private readonly endMs = performance.now() + READ_DEADLINE_MS;
  /** Absent once someone waits whose leaving cannot be seen. */
  private callers?: Presence[] = [];

  constructor(caller?: Presence) {
    this.add(caller);
  }

  get remainingMs(): number {
    return this.endMs - performance.now();
  }

  add(caller?: Presence): void {
    if (caller) this.callers?.push(caller);
    else this.callers = undefined;
  }

  isWanted(): boolean {
    this.isAbandoned ||= this.callers?.some((isPresent) => isPresent()) === false;
    return !this.isAbandoned && this.remainingMs > 0;
  }

  /** Runs work that can be interrupted, and aborts its signal when it is no longer wanted. */
  async whileWanted<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const unwanted = new AbortController();
    const timer = setInterval(() => {
      if (!this.isWanted()) unwanted.abort();
    }, CHECK_EVERY_MS);
    try {
      return await work(unwanted.signal);
    } finally {
      clearInterval(timer);
    }
  }
}
