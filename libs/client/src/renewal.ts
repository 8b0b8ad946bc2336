import { hasCode, NumInfoError } from './error.js';
import { startTimer } from './retry.js';

/** Timers fire late, and clocks drift. */
const CERTAIN_SHARE = 0.9;

/** Keeps extending a lock, and aborts its signal as soon as the lock is no longer certain. */
export class Renewal {
  readonly #lost = new AbortController();
  readonly #stopped = new AbortController();
  readonly #ttlMs: number;
  readonly #extend: (signal: AbortSignal) => Promise<void>;
  #certainUntil = 0;
  #renewing?: ReturnType<typeof setInterval>;
  #expiring?: ReturnType<typeof setTimeout>;

  readonly signal: AbortSignal = this.#lost.signal;

  constructor(ttlMs: number, extend: (signal: AbortSignal) => Promise<void>) {
    this.#ttlMs = ttlMs;
    this.#extend = extend;
  }

  /** The grant began no earlier than `from`. After retries, little of it may be certain. */
  async start(from: number): Promise<void> {
    if (performance.now() - from < this.#ttlMs / 4) this.#confirm(from);
    else await this.#renew();
    this.check();
    // Each renewal goes on time, even if the one before has had no answer.
    this.#renewing = setInterval(() => {
      this.#renew().catch((error: unknown) => {
        if (hasCode(error, 'lock_not_held')) this.#lose();
      });
    }, this.#ttlMs / 4);
  }

  /** A blocked thread runs no timer, so this reads the clock itself. */
  check(): void {
    if (performance.now() >= this.#certainUntil) this.#lose();
    this.signal.throwIfAborted();
  }

  stop(): void {
    this.#stopped.abort();
    clearInterval(this.#renewing);
    clearTimeout(this.#expiring);
  }

  async #renew(): Promise<void> {
    const from = performance.now();
    await this.#extend(this.#stopped.signal);
    this.#confirm(from);
  }

  #confirm(from: number): void {
    if (this.#stopped.signal.aborted) return;
    this.#certainUntil = Math.max(this.#certainUntil, from + this.#ttlMs * CERTAIN_SHARE);
    clearTimeout(this.#expiring);
    this.#expiring = startTimer(this.#certainUntil - performance.now(), () => this.#lose());
  }

  #lose(): void {
    this.stop();
    const detail = 'The lock could not be renewed in time.';
    this.#lost.abort(new NumInfoError({ code: 'lock_not_held', detail }));
  }
}
