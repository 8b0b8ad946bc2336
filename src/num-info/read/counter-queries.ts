import { Injectable } from '@nestjs/common';
import type { Demand, Query } from '../../cache/index.js';
import { tag, type Tag } from '../../changes/index.js';
import { invalid, validated, type Input } from '../../common/index.js';
import { keyOf, notFound, type Target } from '../keys.js';
import type { Counter } from '../num-info.entity.js';
import { BadgeDto, badgeOf } from '../rest/badge.js';
import type { CounterItems, CounterPage, CounterRank, CounterSum } from '../results.js';
import { filterTag, TABLE, targetName, targetTag } from '../tags.js';
import { CounterLoader } from './counter-loader.js';
import { decodeCursor } from './cursor.js';
import { PrefixScanner } from './prefix-scanner.js';
import { ListDto, LookupDto, PrefixDto, RankDto } from './read.dto.js';

/** A class, not closures, because one is kept for every cached URL. */
class OneCounter implements Query<Counter | null> {
  readonly key: string;
  readonly tags: Tag[];

  constructor(
    private readonly target: Target,
    private readonly loader: CounterLoader,
  ) {
    this.key = targetName(target);
    this.tags = [tag(this.key), TABLE];
  }

  load(demand: Demand) {
    return this.loader.one(this.target, demand);
  }

  absence() {
    return notFound(this.target);
  }

  /** Only the value shows whose an id is. An unused id counts as private, so that it looks alike. */
  reveals(counter?: Counter | null) {
    if (typeof this.target === 'string') return [this.target];
    return counter === undefined ? [] : [counter?.info_key ?? ''];
  }
}

const keyFor = (...parts: unknown[]) => `num_info:${JSON.stringify(parts)}`;

/** Every read of counters, validated and ready for the cache. */
@Injectable()
export class CounterQueries {
  constructor(
    private readonly loader: CounterLoader,
    private readonly scanner: PrefixScanner,
  ) {}

  /** Takes a target that is already checked. */
  one(target: Target): Query<Counter | null> {
    return new OneCounter(target, this.loader);
  }

  lookup(input: Input<LookupDto>): Query<CounterItems> {
    const keys = validated(LookupDto, input).key;
    return {
      key: keyFor('lookup', keys),
      tags: [...keys.map(targetTag), TABLE],
      load: async (demand) => ({ items: await this.loader.many(keys, demand) }),
      reveals: () => keys,
    };
  }

  list(input?: Input<ListDto>): Query<CounterPage> {
    const listing = validated(ListDto, input);
    const { prefix, sort, limit, cursor } = listing;
    const last = cursor ? decodeCursor(listing, cursor) : undefined;
    return {
      key: keyFor('list', prefix, sort, limit, cursor ?? ''),
      tags: [filterTag(prefix), TABLE],
      load: (demand) => this.scanner.list(listing, last, demand),
      reveals: () => [prefix],
    };
  }

  rank(key: string, input?: Input<RankDto>): Query<CounterRank | null> {
    const ranking = validated(RankDto, input);
    const { prefix, around } = ranking;
    if (!keyOf(key).startsWith(prefix)) throw invalid('prefix', 'must be a prefix of the key');
    return {
      key: keyFor('rank', key, prefix, around),
      tags: [filterTag(prefix), TABLE],
      load: (demand) => this.scanner.rank(key, ranking, demand),
      absence: () => notFound(key),
      reveals: () => [prefix],
    };
  }

  sum(input?: Input<PrefixDto>): Query<CounterSum> {
    const { prefix } = validated(PrefixDto, input);
    return {
      key: keyFor('sum', prefix),
      tags: [filterTag(prefix), TABLE],
      load: (demand) => this.scanner.sum(prefix, demand),
      reveals: () => [prefix],
    };
  }

  /** The drawing is the cached value, so that it counts towards the memory bound. */
  badge(key: string, input?: Input<BadgeDto>): Query<string | null> {
    const look = validated(BadgeDto, input);
    return {
      key: keyFor('badge', keyOf(key), look),
      tags: [targetTag(key), TABLE],
      load: async (demand) => {
        const counter = await this.loader.one(key, demand);
        return counter && badgeOf(counter, look);
      },
      absence: () => notFound(key),
      reveals: () => [key],
    };
  }
}
