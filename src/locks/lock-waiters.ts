import { Problem } from '#cache';

const FIRST_PAUSE_MS = 10;
const LONGEST_PAUSE_MS = 200;

interface Waiter {
  wake?: () => void;
}

/** Lines up those who wait for a name. Only the first of a line tries, however long it is. */
export class LockWaiters {
  private readonly lines = new Map<string, Set<Waiter>>();
  private waiting = 0;
  private closed = false;

  constructor(private readonly capacity = 1000) {}

  /** Repeats `attempt` until it gives something, or `waitMs` have passed, or the signal aborts. */
  async retry<T>(
    name: string,
    { waitMs, signal }: { waitMs: number; signal?: AbortSignal },
    attempt: () => Promise<T | undefined>,
  ): Promise<T | undefined> {
    const endMs = performance.now() + waitMs;
    const waiter: Waiter = {};
    const wake = () => waiter.wake?.();
    this.enter(name, waiter);
    signal?.addEventListener('abort', wake);
    try {
      for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
        const leftMs = endMs - performance.now();
        if (leftMs <= 0 || this.isOver(signal)) return undefined;
        // At random, so that instances take turns.
        const turnMs = this.firstOf(name) === waiter ? pauseMs * (0.5 + Math.random()) : Infinity;
        await pause(waiter, Math.min(turnMs, leftMs));
        if (this.firstOf(name) !== waiter || this.isOver(signal)) continue;
        const result = await attempt();
        if (result !== undefined) return result;
      }
    } finally {
      signal?.removeEventListener('abort', wake);
      this.leave(name, waiter);
    }
  }

  hasLine(name: string): boolean {
    return this.lines.has(name);
  }

  /** Ends every wait, now and from now on. */
  close(): void {
    this.closed = true;
    for (const line of this.lines.values()) for (const waiter of line) waiter.wake?.();
  }

  private isOver(signal?: AbortSignal): boolean {
    if (this.closed) throw new Problem('not_applied', 'This instance is stopping; ask another.');
    return signal?.aborted ?? false;
  }

  private firstOf(name: string): Waiter | undefined {
    return this.lines.get(name)?.values().next().value;
  }

  private enter(name: string, waiter: Waiter): void {
    if (this.waiting >= this.capacity) {
      throw new Problem('not_applied', `${this.capacity} requests already wait for locks here.`);
    }
    this.waiting++;
    this.lines.set(name, (this.lines.get(name) ?? new Set()).add(waiter));
  }

  private leave(name: string, waiter: Waiter): void {
    const wasFirst = this.firstOf(name) === waiter;
    this.waiting--;
    this.lines.get(name)?.delete(waiter);
    const next = this.firstOf(name);
    if (!next) this.lines.delete(name);
    else if (wasFirst) next.wake?.();
  }
}

function pause(waiter: Waiter, ms: number): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, Math.ceil(ms));
    waiter.wake = () => {
      clearTimeout(timer);
      resolve();
    };
  });
}
