import { Problem } from '#cache';

/** Keeps extending a lock, and aborts its signal as soon as the lock is no longer certain. */
export class Renewal {
  private readonly lost = new AbortController();
  private readonly renewing: NodeJS.Timeout;
  private expiring?: NodeJS.Timeout;
  private certainUntilMs = 0;
  private stopped = false;

  readonly signal: AbortSignal = this.lost.signal;

  /** `askedMs` is when the grant was asked for: the database starts counting no earlier. */
  constructor(
    private readonly ttlMs: number,
    askedMs: number,
    private readonly extend: () => Promise<unknown>,
  ) {
    this.renewing = setInterval(() => void this.renew(), ttlMs / 4);
    this.confirm(askedMs);
  }

  /** A blocked thread runs no timer, so this reads the clock itself. */
  stop(): void {
    if (performance.now() >= this.certainUntilMs) this.lose();
    this.stopTimers();
  }

  private async renew(): Promise<void> {
    const askedMs = performance.now();
    try {
      await this.extend();
      this.confirm(askedMs);
    } catch (error) {
      // After any other failure, the lock holds until it expires.
      if (error instanceof Problem && error.code === 'lock_not_held') this.lose();
    }
  }

  private confirm(askedMs: number): void {
    if (this.stopped) return;
    // Early, because timers fire late and clocks drift.
    const untilMs = askedMs + this.ttlMs * 0.9;
    this.certainUntilMs = Math.max(this.certainUntilMs, untilMs);
    clearTimeout(this.expiring);
    const leftMs = this.certainUntilMs - performance.now();
    if (leftMs > 0) this.expiring = setTimeout(() => this.lose(), leftMs);
    else this.lose();
  }

  private lose(): void {
    if (this.stopped) return;
    this.stopTimers();
    this.lost.abort(new Problem('lock_not_held', 'The lock could not be renewed in time.'));
  }

  private stopTimers(): void {
    this.stopped = true;
    clearInterval(this.renewing);
    clearTimeout(this.expiring);
  }
}
