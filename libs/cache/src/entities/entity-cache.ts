import { setImmediate as endOfTurn } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import type { EntityManager } from 'typeorm';
import { Committer } from '../change-log/index.js';
import { CoreOptions } from '../common/index.js';
import { CacheService, type Level, type Read } from '../levels/index.js';
import {
  LoaderQuery,
  nameOfEntity,
  ownTag,
  type CacheOptions,
  type Loader,
} from './loader-query.js';
import { unpack, type Packed } from './packing.js';
import { Registry } from './registry.js';
import { currentLoad, currentTransaction, dependOn, noteSeparateWrite } from './scopes.js';
import { Tracker } from './tracker.js';
import { Usage } from './usage.js';

/** A value, and the level that had it. It has none if it could not be cached. */
export interface Served<Value> {
  value: Value;
  /** What `render` made of it. It then stands in place of the value. */
  text?: string;
  level?: Level;
}

export interface Ask<Value> {
  /** It starts with what `prefixOf` gives. */
  key: string;
  options: CacheOptions;
  loader: Loader<Value>;
  usage: Usage;
  /** Makes a text that all hits can share, if there is one. */
  render?(value: Value): string | undefined;
  /** Whether the loader may be run after its caller has been answered. */
  isRefreshed: boolean;
}

/** Throws if the options are wrong. */
export function prefixOf({ entities = [], tags = [], ttl, version }: CacheOptions): string {
  if (ttl !== undefined && !(ttl >= 1))
    throw new RangeError('"ttl" must be at least 1 millisecond.');
  return JSON.stringify([version, ttl, entities.map(nameOfEntity), tags]);
}

/** The cache, for services. */
@Injectable()
export class EntityCache {
  /** @internal */
  constructor(
    private readonly options: CoreOptions,
    private readonly cache: CacheService,
    private readonly committer: Committer,
    private readonly registry: Registry,
    private readonly tracker: Tracker,
  ) {}

  /** What `loader` returns, or returned since the last write. Each caller gets its own copy. */
  async wrap<Value>(key: string, loader: Loader<Value>): Promise<Value>;
  async wrap<Value>(key: string, options: CacheOptions, loader: Loader<Value>): Promise<Value>;
  async wrap<Value>(key: string, ...rest: [Loader<Value>] | [CacheOptions, Loader<Value>]) {
    if (typeof key !== 'string') throw new TypeError('The key of a cached value must be a string.');
    const [options, loader] = rest.length === 1 ? [{}, rest[0]] : rest;
    const [usage, full] = [Usage.of('wrap'), `${prefixOf(options)}wrap:${key}`];
    return (await this.read({ key: full, options, loader, usage, isRefreshed: true })).value;
  }

  /** Invalidates these tags everywhere: at once, or with the commit of `manager`'s transaction. */
  async invalidate(tags: string[], manager?: EntityManager): Promise<void> {
    if (manager && (await this.tracker.name(manager, tags.map(ownTag)))) return;
    if (currentTransaction()) {
      throw new Error("Pass the transaction's manager, so that the tags change with its commit.");
    }
    noteSeparateWrite();
    await this.committer.invalidate(tags.map(ownTag));
  }

  /** @internal A hit in memory is given at once. Whatever fails, the loader answers. */
  read<Value>(ask: Ask<Value>): Served<Value> | Promise<Served<Value>> {
    // A transaction expects its own writes and its own snapshot.
    if (currentTransaction()) return this.bypass(ask);
    const hit = this.registry.isCurrent && this.cache.peek(this.queryOf(ask));
    if (!hit) return this.fetch(ask).catch(this.options.explain);
    return hit.entry.value === undefined ? this.bypass(ask) : this.serve(ask, hit);
  }

  private async fetch<Value>(ask: Ask<Value>): Promise<Served<Value>> {
    const { registry } = this;
    let query = this.queryOf(ask);
    const attempt = async () => {
      await registry.refresh();
      const { shape } = registry;
      const read = await this.cache.read((query = this.queryOf(ask)));
      return registry.isCurrent && registry.shape === shape ? read : undefined;
    };
    // Another caller's error may be stale, or meant for that caller alone.
    const read = await attempt().catch(() => undefined);
    // Callers that went on in one turn would mix their transactions on SQLite's one runner.
    if (this.options.database.engine === 'sqlite' && !query.own) await endOfTurn();
    if (query.own && read?.level !== 'memory') return this.ownValue(ask, query.own);
    if (read?.entry.value !== undefined) return this.serve(ask, read);
    query.isWithdrawn = true;
    return this.bypass(ask);
  }

  private serve<Value>(ask: Ask<Value>, read: Read<Packed | undefined>): Served<Value> {
    const { entry, level } = read;
    ask.usage.counts[level === 'database' ? 'miss' : 'hit']++;
    dependOn(read);
    const copy = () => unpack(entry.value as Packed, this.registry.prototypes) as Value;
    const text = ask.render && ((entry.memo ??= ask.render(copy()) ?? '') as string);
    return text ? { value: undefined as Value, text, level } : { value: copy(), level };
  }

  private async ownValue<Value>(
    { usage }: Ask<Value>,
    { load, value }: NonNullable<LoaderQuery<Value>['own']>,
  ): Promise<Served<Value>> {
    try {
      return { value: await value, level: load.untracked ? undefined : 'database' };
    } finally {
      usage.counts[load.untracked ? 'bypass' : 'miss']++;
      if (load.untracked) usage.report(load.untracked);
      currentLoad()?.include(load);
    }
  }

  private async bypass<Value>({ options, loader, usage }: Ask<Value>): Promise<Served<Value>> {
    usage.counts.bypass++;
    if (options.tags?.length || options.entities?.length) {
      currentLoad()?.bypass('it used a value that could not be cached');
    }
    return { value: await loader() };
  }

  private queryOf<Value>({ key, options, loader, isRefreshed }: Ask<Value>) {
    const { registry } = this;
    return new LoaderQuery(registry.shape + key, options, loader, registry, isRefreshed);
  }
}
