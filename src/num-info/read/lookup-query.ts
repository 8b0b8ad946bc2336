import type { CacheService, Demand, Query } from '#cache';
import { TABLE, targetTag } from '../keys.js';
import type { Counter } from '../num-info.entity.js';
import { itemsJson } from './codecs.js';
import type { CounterQuery } from './counter-query.js';
import type { CounterItems } from './read.dto.js';

/** What all lookups share. */
export interface LookupSource {
  cache: CacheService;
  one(key: string): Query<Counter | null>;
  many(keys: string[], demand: Demand): Promise<(Counter | null)[]>;
}

/**
 * Many counters as of one moment. Good values in memory are all as of the last applied entry, so
 * any set of them is such a moment. If one is missing, all are read in one statement.
 */
export class LookupQuery implements CounterQuery<CounterItems> {
  readonly tags;
  readonly codec = itemsJson<CounterItems>();
  ttlMs?: number;

  constructor(
    readonly key: string,
    private readonly keys: string[],
    private readonly source: LookupSource,
    readonly isTransient: boolean,
  ) {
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

  async load(demand: Demand): Promise<CounterItems> {
    const items = await this.source.many(this.keys, demand);
    this.ttlMs = undefined;
    return { items };
  }

  split({ items }: CounterItems) {
    return this.keys.map((key, index) => ({
      query: this.source.one(key),
      value: items[index] ?? null,
    }));
  }
}
