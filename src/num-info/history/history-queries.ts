import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import {
  CacheService,
  invalid,
  Problem,
  Subscriptions,
  type Presence,
  type Subscription,
} from '#cache';
import { validated, type Input } from '../../common/index.js';
import { shed } from '../../telemetry/index.js';
import { prefixTag } from '../keys.js';
import type { CounterQuery } from '../read/counter-query.js';
import { periodOf } from './buckets.js';
import { decodePlace } from './history-cursor.js';
import { CUT_SHORT, HistoryReader } from './history-reader.js';
import { HistoryDto, SeriesDto, type HistoryPage, type Series } from './history.dto.js';
import { HISTORY } from './recording.js';
import { SeriesReader } from './series-reader.js';
import { subjectOf, type Subject } from './subject.js';

const MAX_WAITING = 2000;
const LOOK_UP_MS = 1000;

/** Every read of history, validated and ready for the cache. */
@Injectable()
export class HistoryQueries implements OnModuleDestroy {
  private readonly waiting = new Set<Subscription>();
  private isClosed = false;

  constructor(
    private readonly changes: HistoryReader,
    private readonly sums: SeriesReader,
    private readonly cache: CacheService,
    private readonly subscriptions: Subscriptions,
  ) {}

  history(input?: Input<HistoryDto>): CounterQuery<HistoryPage> {
    const listing = validated(HistoryDto, input);
    const [subject, { sort, wait_ms }] = [subjectOf(listing), listing];
    if (wait_ms !== undefined && sort !== 'at') throw invalid('wait_ms', 'needs sort=at');
    const page = this.page(subject, listing);
    return wait_ms
      ? { ...page, wait: (caller) => this.wait(subject, listing, wait_ms, caller) }
      : page;
  }

  series(input?: Input<SeriesDto>): CounterQuery<Series> {
    const asked = validated(SeriesDto, input);
    const [subject, period] = [subjectOf(asked), periodOf(asked)];
    const query = {
      ...cachingOf('series', asked, subject),
      ttlMs: undefined as number | undefined,
      load: async (demand) => {
        const { series, lastsMs } = await this.sums.read(subject, period, demand);
        query.ttlMs = lastsMs;
        return series;
      },
    } satisfies CounterQuery<Series>;
    return query;
  }

  onModuleDestroy(): void {
    this.isClosed = true;
    for (const subscription of this.waiting) subscription.close();
  }

  private page(
    subject: Subject,
    listing: HistoryDto,
    cursor = listing.cursor,
  ): CounterQuery<HistoryPage> {
    const { sort } = listing;
    const from = cursor === 'now' ? cursor : cursor ? decodePlace(listing, cursor) : undefined;
    const caching = cachingOf('history', [listing, cursor], subject);
    return {
      ...caching,
      // Its cursor passes the changes of other keys, so no crash may be able to undo those either.
      tags: sort === 'at' ? [...caching.tags, prefixTag('')] : caching.tags,
      load: (demand) => this.changes.page(subject, listing, from, demand),
    };
  }

  private async wait(subject: Subject, listing: HistoryDto, waitMs: number, caller?: Presence) {
    if (this.waiting.size >= MAX_WAITING) {
      shed.watches();
      throw new Problem('unavailable', 'Too many feeds are waiting on this instance.');
    }
    const endMs = Date.now() + waitMs;
    const subscription = this.subscriptions.subscribe([subject.tag, HISTORY]);
    const hangUp = setInterval(() => {
      if (caller?.() === false) subscription.close();
    }, LOOK_UP_MS);
    this.waiting.add(subscription);
    try {
      for (let { cursor } = listing; ; await subscription.changed(endMs)) {
        const read = await this.cache.read(this.page(subject, listing, cursor), caller);
        const page = read.entry.value;
        const isOver = Date.now() >= endMs || this.isClosed || caller?.() === false;
        if (page.items.length > 0 || CUT_SHORT.has(page) || isOver) return read;
        cursor = page.next_cursor ?? undefined;
      }
    } finally {
      clearInterval(hangUp);
      subscription.close();
      this.waiting.delete(subscription);
    }
  }
}

const cachingOf = (name: string, asked: object, { tag, text }: Subject) => ({
  key: `num_info:${name}:${JSON.stringify(asked)}`,
  tags: [tag, HISTORY],
  local: true,
  codec: undefined,
  reveals: () => [text],
});
