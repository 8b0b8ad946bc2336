import { Injectable } from '@nestjs/common';
import { EVERYTHING, Follower, type Tag } from '../change-log/index.js';
import { Database, unavailable } from '../database/index.js';

const SWEEP_MS = 20;
/** Bounds the CPU that watches take, however many share a hot key. */
const WAKES_PER_SWEEP = 200;

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** One watcher's interest in some tags. */
export interface Subscription {
  /**
   * Resolves once one of the tags may have changed since the last call, or at `expiresAt`, or when
   * the subscription is closed. It throws once this instance cannot tell.
   */
  changed(expiresAt: number): Promise<{ isReset: boolean }>;
  close(): void;
}

interface Watcher {
  isStale: boolean;
  isReset: boolean;
  wake?: () => void;
}

/** Tells watchers when what they last read has gone stale. A change costs only its own watchers. */
@Injectable()
export class Subscriptions {
  private readonly all = new Set<Watcher>();
  private readonly byTag = new Map<Tag, Set<Watcher>>([[EVERYTHING, this.all]]);
  /** Stale and waiting, longest first. */
  private readonly due = new Set<Watcher>();
  private sweep?: NodeJS.Timeout;
  private polledMs = performance.now();
  private isCutOff = false;

  constructor(follower: Follower, { leaseMs }: Database) {
    follower.on('applied', ({ tags }) => {
      if (this.all.size > 0) for (const tag of tags) this.byTag.get(tag)?.forEach(this.markStale);
    });
    follower.on('reset', () => {
      for (const watcher of this.all) this.markStale(Object.assign(watcher, { isReset: true }));
    });
    follower.on('polled', ({ beganMs }) => {
      this.polledMs = Math.max(this.polledMs, beganMs);
      this.isCutOff = false;
    });
    follower.on('failed', () => {
      this.isCutOff = performance.now() - this.polledMs > leaseMs;
      if (this.isCutOff) this.all.forEach(this.markStale);
    });
  }

  subscribe(tags: Tag[]): Subscription {
    const watcher: Watcher = { isStale: false, isReset: false };
    this.all.add(watcher);
    for (const tag of tags) this.byTag.set(tag, (this.byTag.get(tag) ?? new Set()).add(watcher));
    return {
      changed: (expiresAt) => this.changed(watcher, expiresAt),
      close: () => {
        for (const tag of tags) {
          const watchers = this.byTag.get(tag);
          if (watchers?.delete(watcher) && watchers.size === 0) this.byTag.delete(tag);
        }
        this.all.delete(watcher);
        this.due.delete(watcher);
        watcher.wake?.();
      },
    };
  }

  private async changed(watcher: Watcher, expiresAt: number) {
    if (!this.all.has(watcher)) return watcher;
    const untilExpiryMs = Math.min(expiresAt - Date.now(), LONGEST_TIMER_MS);
    const expiry = setTimeout(this.markStale, untilExpiryMs, watcher).unref();
    await new Promise<void>((wake) => {
      watcher.wake = wake;
      if (watcher.isStale) this.markStale(watcher);
    });
    clearTimeout(expiry);
    const { isReset } = watcher;
    Object.assign(watcher, { isStale: false, isReset: false, wake: undefined });
    if (this.isCutOff && this.all.has(watcher)) throw unavailable('The database is unavailable');
    return { isReset };
  }

  private readonly markStale = (watcher: Watcher): void => {
    watcher.isStale = true;
    if (!watcher.wake) return;
    this.due.add(watcher);
    this.sweep ??= setTimeout(this.wakeSome, SWEEP_MS);
  };

  private readonly wakeSome = (): void => {
    let wakes = 0;
    for (const watcher of this.due) {
      if (wakes++ === WAKES_PER_SWEEP) break;
      this.due.delete(watcher);
      watcher.wake?.();
    }
    this.sweep = this.due.size > 0 ? setTimeout(this.wakeSome, SWEEP_MS) : undefined;
  };
}
