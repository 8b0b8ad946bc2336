/** Settles as `work` does, or rejects with `late()` after `ms`. The work is not cancelled. */
export function withDeadline<T>(work: Promise<T>, ms: number, late: () => Error): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(late()), ms);
    void work.then(resolve, reject).then(() => {
      clearTimeout(timer);
    });
  });
}

/** The time, as the lease protocol reads it. Tests bring their own. */
export class Clock {
  /** Monotonic, in ms. */
  now(): number {
    return performance.now();
  }

  /** It runs on while the machine is suspended, and may be set. */
  wallNow(): number {
    return Date.now();
  }

  /** Returns what cancels the timer. */
  after(ms: number, action: () => void): () => void {
    const timer = setTimeout(action, ms);
    return () => clearTimeout(timer);
  }
}
