import { Injectable } from '@nestjs/common';
import { invalid, tag, type Demand, type Problem, type Query } from '#cache';
import { validated, type Input } from '../../common/index.js';
import { filterTag, keyOf, notFound, TABLE, targetName, targetTag, type Target } from '../keys.js';
import type { Counter } from '../num-info.entity.js';
import { BadgeDto, badgeOf } from '../rest/badge.js';
import { COUNTER_JSON, itemsJson, SUM_JSON } from './codecs.js';
import { CounterLoader } from './counter-loader.js';
import { decodeCursor } from './cursor.js';
import { PrefixScanner } from './prefix-scanner.js';
import * as dto from './read.dto.js';

export interface CounterQuery<Value> extends Query<Value> {
  /** Never optional here, since a `bigint` without one would fail only where there is Redis. */
  readonly codec: Query<Value>['codec'];
  /** What a caller is told in place of `null`. */
  absence?(): Problem;
  /** The keys and prefixes that the answer tells of: asked before the read, and with the value. */
  reveals(value?: Value): readonly string[];
}

/** A class, not closures, because one is kept for every cached URL. */
class OneCounter implements CounterQuery<Counter | null> {
  readonly key: string;

  constructor(
    private readonly target: Target,
    private readonly loader: CounterLoader,
  ) {
    this.key = targetName(target);
  }

  get tags() {
    return [tag(this.key), TABLE];
  }

  get codec() {
    return COUNTER_JSON;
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

const overPrefix = (prefix: string, ...parts: unknown[]) => ({
  key: keyFor(...parts, prefix),
  tags: [filterTag(prefix), TABLE],
  reveals: () => [prefix],
});

/** Every read of counters, validated and ready for the cache. */
@Injectable()
export class CounterQueries {
  constructor(
    private readonly loader: CounterLoader,
    private readonly scanner: PrefixScanner,
  ) {}

  /** Takes a target that is already checked. */
  one(target: Target): CounterQuery<Counter | null> {
    return new OneCounter(target, this.loader);
  }

  lookup(input: Input<dto.LookupDto>): CounterQuery<dto.CounterItems> {
    const keys = validated(dto.LookupDto, input).key;
    return {
      key: keyFor('lookup', keys),
      tags: [...keys.map(targetTag), TABLE],
      load: async (demand) => ({ items: await this.loader.many(keys, demand) }),
      reveals: () => keys,
      codec: itemsJson(),
    };
  }

  list(input?: Input<dto.ListDto>): CounterQuery<dto.CounterPage> {
    const listing = validated(dto.ListDto, input);
    const { prefix, sort, limit, cursor } = listing;
    const last = cursor ? decodeCursor(listing, cursor) : undefined;
    return {
      ...overPrefix(prefix, 'list', sort, limit, cursor ?? ''),
      load: (demand) => this.scanner.list(listing, last, demand),
      codec: itemsJson(),
    };
  }

  rank(key: string, input?: Input<dto.RankDto>): CounterQuery<dto.CounterRank | null> {
    const ranking = validated(dto.RankDto, input);
    const { prefix, around } = ranking;
    if (!keyOf(key).startsWith(prefix)) throw invalid('prefix', 'must be a prefix of the key');
    return {
      ...overPrefix(prefix, 'rank', key, around),
      load: (demand) => this.scanner.rank(key, ranking, demand),
      codec: itemsJson<dto.CounterRank>(),
      absence: () => notFound(key),
    };
  }

  sum(input?: Input<dto.PrefixDto>): CounterQuery<dto.CounterSum> {
    const { prefix } = validated(dto.PrefixDto, input);
    return {
      ...overPrefix(prefix, 'sum'),
      load: (demand) => this.scanner.sum(prefix, demand),
      codec: SUM_JSON,
    };
  }

  /** The drawing is the cached value, so that it counts towards the memory bound. */
  badge(key: string, input?: Input<BadgeDto>): CounterQuery<string | null> {
    const look = validated(BadgeDto, input);
    return {
      key: keyFor('badge', keyOf(key), look),
      tags: [targetTag(key), TABLE],
      load: async (demand) => {
        const counter = await this.loader.one(key, demand);
        return counter && badgeOf(counter, look);
      },
      codec: undefined,
      absence: () => notFound(key),
      reveals: () => [key],
    };
  }
}
