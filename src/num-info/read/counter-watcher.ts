import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import type { Guest } from '../../access/index.js';
import { CacheService, Staleness } from '../../cache/index.js';
import { Problem, toJson, validated, type Input } from '../../common/index.js';
import type { Counter } from '../num-info.entity.js';
import { CounterQueries } from './counter-queries.js';
import { WatchDto } from './read.dto.js';

export interface Sighting {
  info_key: string;
  /** Null while no counter has the key. */
  counter: Counter | null;
}

const MAX_WATCHES = 10_000;
/** Guests leave room for callers with keys. */
const MAX_WATCHES_FOR_GUESTS = MAX_WATCHES / 2;

@Injectable()
export class CounterWatcher implements OnModuleDestroy {
  private readonly watches = new Set<AbortController>();
  private closed = false;

  constructor(
    private readonly cache: CacheService,
    private readonly staleness: Staleness,
    private readonly queries: CounterQueries,
  ) {}

  /**
   * Yields each counter now, then its latest state after changes. Nothing is queued: a consumer
   * that is slow skips the states in between.
   */
  async *watch(
    input: Input<WatchDto>,
    signal: AbortSignal,
    guest?: Guest,
  ): AsyncGenerator<Sighting> {
    const keys = [...new Set(validated(WatchDto, input).key)];
    guest?.confine(keys);
    if (this.closed || this.watches.size >= (guest ? MAX_WATCHES_FOR_GUESTS : MAX_WATCHES)) {
      throw new Problem('unavailable', 'This instance takes no more watches.');
    }
    const watch = new AbortController();
    const ended = AbortSignal.any([signal, watch.signal]);
    const queries = keys.map((key) => this.queries.one(key));
    const sent: string[] = [];
    this.watches.add(watch);
    try {
      while (!ended.aborted) {
        const reads = await Promise.all(queries.map((query) => this.cache.read(query)));
        const entries = reads.map((read) => read.entry);
        for (const [index, info_key] of keys.entries()) {
          const counter = entries[index]?.value ?? null;
          const state = toJson(counter);
          if (state !== sent[index]) yield { info_key, counter: counter && { ...counter } };
          sent[index] = state;
        }
        await this.staleness.of(entries, ended);
      }
    } finally {
      this.watches.delete(watch);
    }
  }

  onModuleDestroy(): void {
    this.closed = true;
    for (const watch of this.watches) watch.abort();
  }
}
