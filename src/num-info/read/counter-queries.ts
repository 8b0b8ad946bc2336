import { Injectable } from '@nestjs/common';
import { CacheService, invalid, tag, type Demand } from '#cache';
import { validated, type Input } from '../../common/index.js';
import { BoardQuery, type BoardScope } from '../boards/board-query.js';
import { Boards } from '../boards/boards.js';
import { filterTag, keyOf, notFound, TABLE, targetName, targetTag, type Target } from '../keys.js';
import type { Counter } from '../num-info.entity.js';
import { BadgeDto, badgeOf } from '../rest/badge.js';
import { COUNTER_JSON, itemsJson, SUM_JSON } from './codecs.js';
import { CounterLoader } from './counter-loader.js';
import type { CounterQuery } from './counter-query.js';
import { decodeCursor } from './cursor.js';
import { LookupQuery, type LookupSource } from './lookup-query.js';
import { PrefixScanner } from './prefix-scanner.js';
import { pageOf, rankOf } from './ranking.js';
import * as dto from './read.dto.js';
import { ScanLanes } from './scan-lanes.js';

/** A class, not closures, because one is made for every read. */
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

  forKey(key: string) {
    return new OneCounter(keyOf(key), this.loader);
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

const RANK_JSON = itemsJson<dto.CounterRank>();

/** Every read of counters, validated and ready for the cache. */
@Injectable()
export class CounterQueries {
  private readonly lookups: LookupSource;
  private readonly recentLookups = new Uint32Array(4096);

  constructor(
    private readonly loader: CounterLoader,
    private readonly scanner: PrefixScanner,
    private readonly lanes: ScanLanes,
    private readonly boards: Boards,
    cache: CacheService,
  ) {
    this.lookups = { cache, loader, one: (key) => this.one(key) };
  }

  /** Takes a target that is already checked. */
  one(target: Target): CounterQuery<Counter | null> {
    return new OneCounter(target, this.loader);
  }

  /** Most sets of keys never come again, so an answer is kept only for a URL or a repeat. */
  lookup(input: Input<dto.LookupDto>, { isUrl = false } = {}): CounterQuery<dto.CounterItems> {
    const keys = validated(dto.LookupDto, input).key;
    const key = keyFor('lookup', keys);
    const isKept = isUrl || this.isRepeat(tag(key));
    return new LookupQuery(key, keys, this.lookups, !isKept);
  }

  list(input?: Input<dto.ListDto>): CounterQuery<dto.CounterPage> {
    const listing = validated(dto.ListDto, input);
    const { prefix, sort, limit, cursor, offset, ties } = listing;
    if (cursor && offset !== undefined) throw invalid('offset', 'must not be given with a cursor');
    const last = cursor ? decodeCursor(listing, cursor) : undefined;
    const key = keyFor('list', prefix, sort, limit, cursor ?? '', offset, ties);
    const [scope, codec] = [this.scopeOf(prefix), itemsJson<dto.CounterPage>()];
    const scan = async (demand: Demand) =>
      pageOf(listing, await this.scanner.list(listing, last, demand));
    if (dto.isValueSort(sort)) {
      return new BoardQuery(key, scope, {
        fromBoard: (board) => pageOf(listing, board.list(listing, last)),
        scan,
        codec,
      });
    }
    if (ties || offset !== undefined) {
      throw invalid(ties ? 'ties' : 'offset', 'needs sort=-info_num or sort=info_num');
    }
    return { key, tags: scope.tags, load: scan, reveals: () => [prefix], codec };
  }

  rank(key: string, input?: Input<dto.RankDto>): CounterQuery<dto.CounterRank | null> {
    const ranking = validated(dto.RankDto, input);
    const { prefix, around, sort, ties } = ranking;
    const [scope, name] = [this.scopeOf(prefix), keyFor('rank', prefix, around, sort, ties)];
    const forKey = (key: string): CounterQuery<dto.CounterRank | null> => {
      if (!keyOf(key).startsWith(prefix)) throw invalid('prefix', 'must be a prefix of the key');
      return new BoardQuery(name + key, scope, {
        fromBoard: (board) => rankOf(key, ranking, board.around(key, ranking)),
        scan: async (demand) =>
          rankOf(key, ranking, await this.scanner.around(key, ranking, demand)),
        codec: RANK_JSON,
        absence: () => notFound(key),
        forKey,
      });
    };
    return forKey(key);
  }

  sum(input?: Input<dto.PrefixDto>): CounterQuery<dto.CounterSum> {
    const { prefix } = validated(dto.PrefixDto, input);
    return new BoardQuery(keyFor('sum', prefix), this.scopeOf(prefix), {
      fromBoard: ({ sum, size }) => ({ sum, count: size }),
      scan: (demand) => this.scanner.sum(prefix, demand),
      codec: SUM_JSON,
    });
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

  private isRepeat(hash: number): boolean {
    const slot = hash % this.recentLookups.length;
    const wasSeen = this.recentLookups[slot] === hash;
    this.recentLookups[slot] = hash;
    return wasSeen;
  }

  private scopeOf(prefix: string): BoardScope {
    return { boards: this.boards, lanes: this.lanes, prefix, tags: [filterTag(prefix), TABLE] };
  }
}
