import { CACHE_MANAGER } from '@nestjs/cache-manager';
import { Inject, Injectable } from '@nestjs/common';
import { KeyvAdapter, type Cache as CacheManager, type CacheManagerStore } from 'cache-manager';
import { redisInsStore } from 'cache-manager-ioredis-yet';
import { Keyv } from 'keyv';
import { digest, FreshCacheOptions } from '../common/index.js';
import { Database } from '../database/index.js';
import { RedisService } from '../redis/index.js';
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
];

/** cache-manager's store. The breaker is inside it, since the manager hides a failure as a miss. */
export function redisStore(redis: RedisService): Keyv | undefined {
  if (!redis.client) return undefined;
  const store = redisInsStore(redis.client) as unknown as CacheManagerStore;
  const guarded = {
    ...store,
    get: (key: string) => redis.run(() => store.get(key)),
    set: (key: string, text: string, ttlMs?: number) =>
      redis.run(() => store.set(key, text, ttlMs)),
  };
  return new Keyv({
    store: new KeyvAdapter(guarded),
    useKeyPrefix: false,
    // An entry has its own expiry, so it needs no envelope.
    serialize: ({ value }) => value as string,
    deserialize: (value) => ({ value: value as never }),
  });
}

/** Shares entries between instances. Nothing here is trusted until its stamp has been checked. */
@Injectable()
export class RedisLevel {
  constructor(
    @Inject(CACHE_MANAGER) private readonly manager: CacheManager,
    private readonly options: FreshCacheOptions,
    private readonly database: Database,
  ) {}

  /** Any failure is a miss. */
  async get({ key, tags, codec }: Query<unknown>): Promise<Entry<unknown> | undefined> {
    const text = this.options.redis && (await this.manager.get<string>(this.nameOf(key)));
    if (!text) return undefined;
    try {
      const [revision, token, expiresAt, leadMs, json] = JSON.parse(text) as Stored;
      const [value, refreshAt] = [codec ? codec.fromJson(json) : json, expiresAt - leadMs];
      return { value, stamp: { revision, token }, tags, refreshAt, expiresAt, memo: undefined };
    } catch {
      return undefined;
    }
  }

  /** Nobody waits for it. Absence is left out, so that made-up keys cannot fill Redis. */
  set({ key, codec }: Query<unknown>, entry: Entry<unknown>): void {
    const { value, stamp, refreshAt, expiresAt } = entry;
    const ttlMs = expiresAt - Date.now();
    if (!this.options.redis || value == null || ttlMs <= 0) return;
    const json = codec ? codec.toJson(value) : value;
    const stored: Stored = [stamp.revision, stamp.token, expiresAt, expiresAt - refreshAt, json];
    // As text: given an object, the store would revive strings that look like dates or functions.
    const text = JSON.stringify(stored);
    if (Buffer.byteLength(text) > MAX_VALUE_BYTES) return;
    this.manager.set(this.nameOf(key), text, ttlMs).catch(() => undefined);
  }

  private nameOf(key: string): string {
    const { namespace, generation } = this.database.identity;
    const name = key.length > MAX_PLAIN_KEY_LENGTH ? `#${digest(key)}` : `=${key}`;
    return `${namespace}:cache:${FORMAT}${this.options.format}:${generation}:${name}`;
  }
}
