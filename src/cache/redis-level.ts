import { deserialize, serialize } from 'node:v8';
import { CACHE_MANAGER } from '@nestjs/cache-manager';
import { Inject, Injectable } from '@nestjs/common';
import { KeyvAdapter, type Cache as CacheManager, type CacheManagerStore } from 'cache-manager';
import { redisInsStore } from 'cache-manager-ioredis-yet';
import { Keyv } from 'keyv';
import { digest } from '../common/index.js';
import { Database } from '../database/index.js';
import { RedisService, type RedisClient } from '../redis/index.js';
import type { Entry, Query } from './query.js';

/** Raise it when `Stored` changes shape. */
const FORMAT = 1;
const MAX_PLAIN_KEY_LENGTH = 300;
const MAX_VALUE_BYTES = 2 ** 20;

type Stored = [value: unknown, revision: number, token: number, refresh: number, expiry: number];

export function redisStore(client: RedisClient): Keyv {
  const store = new KeyvAdapter(redisInsStore(client) as unknown as CacheManagerStore);
  return new Keyv({ store, useKeyPrefix: false, throwOnErrors: true });
}

/** Shares entries between instances. Nothing here is trusted until its stamp has been checked. */
@Injectable()
export class RedisLevel {
  private readonly store?: Keyv;

  constructor(
    @Inject(CACHE_MANAGER) manager: CacheManager,
    private readonly redis: RedisService,
    private readonly database: Database,
  ) {
    // The manager's own `get` turns an outage into a miss, which would blind the breaker.
    this.store = redis.client && manager.stores[0];
  }

  /** Any failure is a miss. */
  async get({ key, tags }: Query<unknown>): Promise<Entry<unknown> | undefined> {
    const { store } = this;
    if (!store) return undefined;
    try {
      const text = await this.redis.run(() => store.get<string>(this.nameOf(key)));
      if (text === undefined) return undefined;
      const stored = deserialize(Buffer.from(text, 'base64')) as Stored;
      const [value, revision, token, refreshAt, expiresAt] = stored;
      return { value, stamp: { revision, token }, tags, refreshAt, expiresAt, memo: undefined };
    } catch {
      return undefined;
    }
  }

  /** Nobody waits for it. Absence is left out, so that made-up keys cannot fill Redis. */
  set(key: string, { value, stamp, refreshAt, expiresAt }: Entry<unknown>): void {
    const { store } = this;
    const ttlMs = expiresAt - Date.now();
    if (!store || value === null || ttlMs <= 0) return;
    // V8's format keeps bigints and dates, which JSON would not.
    const stored: Stored = [value, stamp.revision, stamp.token, refreshAt, expiresAt];
    const bytes = serialize(stored);
    if (bytes.length > MAX_VALUE_BYTES) return;
    this.redis
      .run(() => store.set(this.nameOf(key), bytes.toString('base64'), ttlMs))
      .catch(() => undefined);
  }

  private nameOf(key: string): string {
    const { namespace, generation } = this.database.identity;
    const name = key.length > MAX_PLAIN_KEY_LENGTH ? `#${digest(key)}` : `=${key}`;
    return `${namespace}:cache:${FORMAT}:${generation}:${name}`;
  }
}
