import type { CacheService, Demand, Query } from '#cache';
import { TABLE, targetTag } from '../keys.js';
import type { Counter } from '../num-info.entity.js';
import { itemsJson } from './codecs.js';
import type { CounterLoader } from './counter-loader.js';
import type { CounterQuery } from './counter-query.js';
import type { CounterItems } from './read.dto.js';

/** More are read by the whole lookup's one statement, in a fraction of the CPU time. */
const MAX_GATHERED = 100;

/** What all lookups share. */
export interface LookupSource {
  cache: CacheService;
  loader: CounterLoader;
  one(key: string): Query<Counter | null>;
}

/**
 * Many counters as of one moment. Good values in memory are all as of the last applied entry, so
 * any set of them is such a moment.
 */
export class LookupQuery implements CounterQuery<CounterItems> {
  readonly tags;
  readonly codec = itemsJson<CounterItems>();
  readonly local;
  ttlMs?: number;

  constructor(
    readonly key: string,
    private readonly keys: string[],
    private readonly source: LookupSource,
    readonly isTransient: boolean,
  ) {
    this.local = isTransient;
    this.tags = [...keys.map(targetTag), TABLE];
  }

  reveals(): string[] {
    return this.keys;
  }

  derive(): CounterItems | undefined {
    const items = [];
    let expiresAt = Infinity;
    for (const key of this.keys) {
      const entry = this.source.cache.held(this.source.one(key));
      if (!entry) return undefined;
      items.push(entry.value);
      expiresAt = Math.min(expiresAt, entry.expiresAt);
    }
    this.ttlMs = expiresAt - Date.now();
    return { items };
  }

  async gather(read: (part: Query<unknown>) => Promise<void>, demand: Demand): Promise<void> {
    const { source } = this;
    const missing = this.keys
      .map((key) => source.one(key))
      .filter((part) => !source.cache.held(part));
    if (missing.length === 0 || missing.length > MAX_GATHERED) return;
    await source.loader.inLane(missing.length, demand, () => Promise.all(missing.map(read)));
  }

  async load(demand: Demand): Promise<CounterItems> {
    const items = await this.source.loader.many(this.keys, demand);
    this.ttlMs = undefined;
    return { items };
  }
}
