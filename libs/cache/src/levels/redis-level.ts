import { Inject, Injectable } from '@nestjs/common';
import { KeyvAdapter, type Cache as CacheManager, type CacheManagerStore } from 'cache-manager';
import { redisInsStore } from 'cache-manager-ioredis-yet';
import { Keyv } from 'keyv';
import type { Tag } from '../change-log/index.js';
import { CoreOptions, digest, TurnBatcher } from '../common/index.js';
import { Database } from '../database/index.js';
import { RedisService, Script } from '../redis/index.js';
import type { Entry, Query } from './query.js';

/** Raise it when `Stored` changes shape. */
const FORMAT = 2;
const MAX_PLAIN_KEY_LENGTH = 300;
const MAX_VALUE_BYTES = 2 ** 20;

type Stored = [
  revision: number,
  token: number,
  expiresAt: number,
  refreshLeadMs: number,
  value: unknown,
  recordedTags?: readonly Tag[],
];

type Item = { key: string; value: string; ttl: number };

/** More would make one slow reply of many small ones. */
const KEYS_PER_CALL = 100;

/** MSET takes no expiry, and a command for each key would cost a sixth of a cold read. */
const SET_MANY = new Script(
  `for i, key in ipairs(KEYS) do redis.call('SET', key, ARGV[2 * i - 1], 'PX', ARGV[2 * i]) end`,
);

/** The token of the cache-manager instance, whose store is `redisStore`. */
export const SHARED_CACHE = Symbol('shared cache');

/** cache-manager's store. The breaker is inside it, since the manager hides a failure as a miss. */
export function redisStore(redis: RedisService): Keyv[] | undefined {
  if (!redis.client) return undefined;
  const store = redisInsStore(redis.client) as unknown as CacheManagerStore;
  const guarded = {
    ...store,
    // A cluster takes many keys in one command only if they share a slot.
    mget: (...keys: string[]) =>
      redis.run((client) =>
        client.isCluster ? Promise.all(keys.map((key) => store.get(key))) : store.mget(...keys),
      ),
  };
  const setMany = (items: Item[]) =>
    redis.run<unknown>((client) => {
      if (client.isCluster)
        return Promise.all(items.map(({ key, value, ttl }) => store.set(key, value, ttl)));
      // The store reads a value as JSON.
      const args = items.flatMap(({ value, ttl }) => [JSON.stringify(value), ttl]);
      return SET_MANY.run(
        client,
        items.map(({ key }) => key),
        args,
      );
    });
  const keyv = new Keyv({
    store: Object.assign(new KeyvAdapter(guarded), { setMany }),
    useKeyPrefix: false,
    // An entry has its own expiry, so it needs no envelope.
    serialize: ({ value }) => value as string,
    deserialize: (value) => ({ value: value as never }),
  });
  return [keyv];
}

/** Shares entries between instances. Nothing here is trusted until its stamp has been checked. */
@Injectable()
export class RedisLevel {
  private readonly gets = new TurnBatcher(
    (keys: string[]) => this.manager.mget<string>(keys),
    KEYS_PER_CALL,
  );
  private readonly sets = new TurnBatcher(
    (items: Item[]) => this.manager.mset(items),
    KEYS_PER_CALL,
  );

  constructor(
    @Inject(SHARED_CACHE) private readonly manager: CacheManager,
    private readonly options: CoreOptions,
    private readonly database: Database,
  ) {}

  /** Any failure is a miss. */
  async get(query: Query<unknown>): Promise<Entry<unknown> | undefined> {
    const { codec } = query;
    const text = this.options.redis && (await this.gets.ask(this.nameOf(query)));
    if (!text) return undefined;
    try {
      const [revision, token, expiresAt, leadMs, json, tags = query.tags] = JSON.parse(
        text,
      ) as Stored;
      const [value, refreshAt] = [codec ? codec.fromJson(json) : json, expiresAt - leadMs];
      return { value, stamp: { revision, token }, tags, refreshAt, expiresAt, memo: undefined };
    } catch {
      return undefined;
    }
  }

  /** Nobody waits for it. Absence is left out, so that made-up keys cannot fill Redis. */
  set(query: Query<unknown>, entry: Entry<unknown>): void {
    const { value, stamp, refreshAt, expiresAt } = entry;
    const ttlMs = expiresAt - Date.now();
    if (!this.options.redis || value == null || ttlMs <= 0) return;
    const json = query.codec ? query.codec.toJson(value) : value;
    const stored: Stored = [stamp.revision, stamp.token, expiresAt, expiresAt - refreshAt, json];
    if (query.isRecorded) stored.push(entry.tags);
    // As text: given an object, the store would revive strings that look like dates or functions.
    const text = JSON.stringify(stored);
    if (Buffer.byteLength(text) > MAX_VALUE_BYTES) return;
    this.sets.ask({ key: this.nameOf(query), value: text, ttl: ttlMs }).catch(() => undefined);
  }

  private nameOf({ key, isRecorded }: Query<unknown>): string {
    const { namespace, generation } = this.database.identity;
    // A loader's key may hold a caller's token.
    const name = isRecorded || key.length > MAX_PLAIN_KEY_LENGTH ? `#${digest(key)}` : `=${key}`;
    return `${namespace}:cache:${FORMAT}${this.options.format}:${generation}:${name}`;
  }
}
