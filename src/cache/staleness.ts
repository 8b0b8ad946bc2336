import { Injectable } from '@nestjs/common';
import { Follower } from '../changes/index.js';
import type { Entry } from './query.js';

const SWEEP_MS = 20;

/** Tells watchers when what they last read has gone stale. */
@Injectable()
export class Staleness {
  private readonly watchers = new Set<{ entries: Entry<unknown>[]; wake: () => void }>();
  private sweep?: NodeJS.Timeout;

  constructor(private readonly follower: Follower) {
    follower.on('polled', () => {
      this.sweepSoon();
    });
    follower.on('reset', () => {
      for (const { wake } of this.watchers) wake();
    });
  }

  /** Resolves when an entry is invalidated or expires, or when the signal is aborted. */
  of(entries: Entry<unknown>[], signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = () => {
        this.watchers.delete(watcher);
        signal.removeEventListener('abort', wake);
        resolve();
      };
      const watcher = { entries, wake };
      this.watchers.add(watcher);
      signal.addEventListener('abort', wake);
      if (signal.aborted) wake();
      this.sweepSoon();
    });
  }

  /** However fast writes come, they cost one pass over the watchers per sweep. */
  private sweepSoon(): void {
    if (this.sweep || this.watchers.size === 0) return;
    this.sweep = setTimeout(() => {
      this.sweep = undefined;
      const { history } = this.follower;
      const now = Date.now();
      const isStale = ({ stamp, tags, expiresAt }: Entry<unknown>) =>
        expiresAt <= now || !history.unchangedSince(stamp.revision, tags);
      for (const { entries, wake } of this.watchers) if (entries.some(isStale)) wake();
    }, SWEEP_MS).unref();
  }
}
