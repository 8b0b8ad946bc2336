import { Injectable } from '@nestjs/common';
import { CacheService, MemoryLevel } from '#cache';
import { ChangeFeed } from './change-feed.js';
import { CounterQueries } from './counter-queries.js';

/** Puts changed counters in memory: all that this instance wrote, and others' if they were there. */
@Injectable()
export class WriteThrough {
  constructor(feed: ChangeFeed, cache: CacheService, memory: MemoryLevel, queries: CounterQueries) {
    feed.follow({
      isInterested: () => memory.size > 0,
      changed({ stored }, { revision, token }, isOwn) {
        const stamp = { revision, token };
        for (const counter of stored) {
          cache[isOwn ? 'put' : 'replace'](queries.one(counter.info_key), counter, stamp);
          cache.replace(queries.one(counter.id), counter, stamp);
        }
      },
    });
  }
}
