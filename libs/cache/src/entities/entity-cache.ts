import { Injectable } from '@nestjs/common';
import type { EntityManager } from 'typeorm';
import { Committer, tag } from '../change-log/index.js';
import { digest, Problem } from '../common/index.js';
import { CacheService, type Query } from '../levels/index.js';
import { pack, unpack, type Packed } from './packing.js';
import { Registry, type Entity } from './registry.js';
import {
  checkRead,
  checkSeparateWrite,
  currentLoad,
  currentTransaction,
  loads,
  type Load,
} from './scopes.js';
import { trackerOf } from './typeorm/data-source.js';

export interface CacheOptions {
  /** Every entity that the loader reads. Any write to one of them invalidates the value. */
  entities?: Entity[];
  /** Names of your own, for `invalidate`. With these, what the loader reads is not checked. */
  tags?: string[];
  /** In milliseconds. It can only shorten the cache's own TTL. */
  ttl?: number;
  /** Change it when a release changes what the loader returns for the same rows. */
  version?: string | number;
}

type Loader<Value> = () => Value | Promise<Value>;

const ownTag = (name: string) => tag(`own:${name}`);

/** The cache, for modules' services. */
@Injectable()
export class EntityCache {
  constructor(
    private readonly cache: CacheService,
    private readonly committer: Committer,
    private readonly registry: Registry,
  ) {}

  /** What `loader` returns, or returned since the last write. Each caller gets its own copy. */
  async wrap<Value>(key: string, options: CacheOptions, loader: Loader<Value>): Promise<Value> {
    if (typeof key !== 'string') throw new TypeError('The key of a cached value must be a string.');
    this.dependencyOf(options).tables.forEach(checkRead);
    if (options.tags?.length && currentLoad()?.tables) {
      throw new Error('A cached loader read a value that has "tags". Give it those tags too.');
    }
    // A transaction expects its own writes and its own snapshot.
    if (currentTransaction()) return loader();
    return (await this.read(`wrap:${key}`, options, loader)).value;
  }

  /** Invalidates these tags everywhere: at once, or with the commit of `manager`'s transaction. */
  async invalidate(tags: string[], manager?: EntityManager): Promise<void> {
    const tracker = manager && trackerOf(manager);
    if (tracker?.inTransaction) {
      tracker.name(tags.map(ownTag));
    } else if (currentTransaction()) {
      throw new Error("Pass the transaction's manager, so that the tags change with its commit.");
    } else {
      checkSeparateWrite();
      await this.committer.invalidate(tags.map(ownTag));
    }
  }

  /** @internal */
  async read<Value>(key: string, options: CacheOptions, loader: Loader<Value>) {
    const query = this.queryOf(key, options, loader);
    const { entry, level } = await this.cache.read(query).catch((error: unknown) => {
      // Another caller's load may have begun before the last write: its 404 could be stale.
      if (query.ran || (error instanceof Problem && error.code === 'unavailable')) throw error;
      return this.cache.read(query);
    });
    return { value: unpack(entry.value, this.registry.prototypes) as Value, level };
  }

  /** @internal Throws if the options are wrong. */
  dependencyOf({ entities = [], tags = [], ttl = Infinity }: CacheOptions) {
    if (entities.length + tags.length === 0) {
      throw new Error('A cached value needs "entities" or "tags", or nothing would invalidate it.');
    }
    if (!(ttl >= 1)) throw new RangeError('"ttl" must be at least 1 millisecond.');
    const all = entities.map((entity) => this.registry.dependencyOf(entity));
    return {
      tables: all.flatMap((each) => each.tables),
      tags: [...new Set([...all.flatMap((each) => each.tags), ...tags.map(ownTag)])].sort(),
    };
  }

  private queryOf(key: string, options: CacheOptions, loader: Loader<unknown>) {
    const { tables, tags } = this.dependencyOf(options);
    const { shape, names } = this.registry;
    const query = {
      key: `module:${digest(JSON.stringify([shape, options.version, options.ttl, tags, key]))}`,
      tags,
      ttlMs: options.ttl,
      ran: false as boolean,
      local: false as boolean,
      load: async (): Promise<Packed> => {
        query.ran = true;
        const checked = options.tags?.length ? undefined : new Set(tables);
        const load: Load = { tables: checked, finished: false };
        try {
          return pack(await loads.run(load, loader), (prototype) => {
            query.local ||= !names.has(prototype);
            return names.get(prototype) ?? prototype;
          });
        } finally {
          load.finished = true;
        }
      },
    };
    return query satisfies Query<Packed>;
  }
}
