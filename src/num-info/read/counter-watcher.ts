import { isDeepStrictEqual } from 'node:util';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { CacheService, Demand, Lane, Problem, Subscriptions, type Entry, type Query } from '#cache';
import { confine, type Caller } from '../../access/index.js';
import { validated, type Input } from '../../common/index.js';
import { shed } from '../../telemetry/index.js';
import { TABLE, targetTag } from '../keys.js';
import type { Counter } from '../num-info.entity.js';
import { CounterQueries } from './counter-queries.js';
import { WatchDto } from './read.dto.js';
export interface WatchEvent {
  info_key: string;
  /** Null while no counter has the key. */
  counter: Counter | null;
}

const MAX_WATCHES = 10_000;
const MAX_WATCHED_KEYS = 200_000;
/** Guests leave room for callers with keys. */
const GUESTS_SHARE = 1 / 2;

const LANE = { running: 1000, waiting: MAX_WATCHED_KEYS };

/** What a watch last read of one key. */
interface Watched {
  readonly info_key: string;
  readonly query: Query<Counter | null>;
  entry?: Entry<Counter | null>;
}

@Injectable()
export class CounterWatcher implements OnModuleDestroy {
  private readonly watches = new Set<AbortController>();
  // Apart, so that a flood of new watches cannot end the open ones.
  private readonly opening = new Lane('watches', LANE);
  private readonly updating = new Lane('watches', LANE);
  private watchedKeys = 0;
  private closed = false;

  constructor(
    private readonly cache: CacheService,
    private readonly subscriptions: Subscriptions,
    private readonly queries: CounterQueries,
  ) {}

  /**
   * Yields each counter now, then its latest state after changes. Nothing is queued: a consumer
   * that is slow skips the states in between.
   */
  async *watch(
    input: Input<WatchDto>,
    signal: AbortSignal,
    caller?: Caller,
  ): AsyncGenerator<WatchEvent> {
    const keys = [...new Set(validated(WatchDto, input).key)];
    confine(caller, keys);
    this.admit(keys.length, caller?.guest ? GUESTS_SHARE : 1);
    const watched = keys.map((info_key): Watched => ({
      info_key,
      query: this.queries.one(info_key),
    }));
    const subscription = this.subscriptions.subscribe([...keys.map(targetTag), TABLE]);
    const watch = new AbortController();
    const end = () => watch.abort();
    const stopListening = caller?.revocation?.listen(() => queueMicrotask(end));
    this.watches.add(watch);
    this.watchedKeys += keys.length;
    // Not in `finally` alone, which never runs for a consumer that has stopped pulling.
    watch.signal.addEventListener('abort', () => {
      signal.removeEventListener('abort', end);
      stopListening?.();
      subscription.close();
      this.watches.delete(watch);
      this.watchedKeys -= keys.length;
    });
    signal.addEventListener('abort', end);
    try {
      for (
        let stale = watched, lane = this.opening;
        !signal.aborted && !watch.signal.aborted;
        lane = this.updating
      ) {
        const changes = await this.changesOf(stale, lane, watch.signal);
        if (caller?.revocation?.hasHappened) break;
        yield* changes;
        const expiresAt = Math.min(...watched.map(({ entry }) => entry?.expiresAt ?? 0));
        const { isReset } = await subscription.changed(expiresAt);
        stale = watched.filter(({ entry }) => isReset || !entry || !this.cache.isCurrent(entry));
      }
    } catch (error) {
      if (!watch.signal.aborted) throw error;
    } finally {
      end();
    }
    caller?.revocation?.throwIfHappened();
  }

  onModuleDestroy(): void {
    this.closed = true;
    for (const watch of this.watches) watch.abort();
  }

  private admit(keys: number, share: number): void {
    const hasRoom =
      this.watches.size < MAX_WATCHES * share &&
      this.watchedKeys + keys <= MAX_WATCHED_KEYS * share;
    if (hasRoom && !this.closed) return;
    shed.watches();
    throw new Problem('unavailable', 'This instance takes no more watches.');
  }

  private async changesOf(stale: Watched[], lane: Lane, ended: AbortSignal): Promise<WatchEvent[]> {
    const isPresent = () => !ended.aborted;
    const read = () => Promise.all(stale.map(({ query }) => this.cache.read(query, isPresent)));
    const reads = await lane.run(read, new Demand(isPresent), stale.length);
    return stale.flatMap((each, index) => {
      const before = each.entry?.value;
      each.entry = reads[index]?.entry;
      const counter = each.entry?.value ?? null;
      if (isDeepStrictEqual(counter, before)) return [];
      return { info_key: each.info_key, counter: counter && { ...counter } };
    });
  }
}
