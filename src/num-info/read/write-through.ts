import { Injectable } from '@nestjs/common';
import { CacheService, MemoryLevel } from '#cache';
import { ChangeFeed } from './change-feed.js';
import { CounterQueries } from './counter-queries.js';

/** A larger commit is bulk work, whose counters would mostly evict those that are read. */
const MAX_ADDED = 64;

/** Puts changed counters in memory: those of its own small commits, and any that were there. */
@Injectable()
export class WriteThrough {
  constructor(feed: ChangeFeed, cache: CacheService, memory: MemoryLevel, queries: CounterQueries) {
    feed.follow({
      isInterested: () => memory.size > 0,
      changed({ stored }, { revision, token }, isOwn) {
        const stamp = { revision, token };
        const adds = isOwn && stored.length <= MAX_ADDED;
        for (const counter of stored) {
          cache[adds ? 'put' : 'replace'](queries.one(counter.info_key), counter, stamp);
          cache.replace(queries.one(counter.id), counter, stamp);
        }
      },
    });
  }
}
