import { tag, type Tag } from '../change-log/index.js';
import { messageOf } from '../common/index.js';
import type { Query } from '../levels/index.js';
import { pack, type Packed } from './packing.js';
import { allOf } from './read-tags.js';
import type { Entity, Registry } from './registry.js';
import { Load, loads } from './scopes.js';

export interface CacheOptions {
  /** Entities that the loader reads in a way that is not seen. Its TypeORM queries are. */
  entities?: Entity[];
  /** Names of your own, for `invalidate`. Without `entities`, nothing else invalidates the value. */
  tags?: string[];
  /** In milliseconds. It can only shorten the cache's own TTL. */
  ttl?: number;
  /** Change it when a release changes what the loader returns for the same rows. */
  version?: string | number;
}

export type Loader<Value> = () => Value | Promise<Value>;

export const ownTag = (name: string) => tag(`own:${name}`);

/** For this long, the callers of what could not be cached do not wait for one another. */
const UNTRACKED_TTL_MS = 1000;

/** One caller's loader as a query. Its value is undefined where it could not be cached. */
export class LoaderQuery<Value> implements Query<Packed | undefined> {
  readonly isRecorded = true;
  tags: Tag[] = [];
  ttlMs?: number;
  local = false;
  /** Set if this caller's loader is the one that ran. */
  own?: { load: Load; value: Promise<Value> };
  /** Set once the caller runs the loader by itself. */
  isWithdrawn = false;

  constructor(
    readonly key: string,
    private readonly options: CacheOptions,
    private readonly loader: Loader<Value>,
    private readonly registry: Registry,
    public isRefreshed: boolean,
  ) {}

  async load(): Promise<Packed | undefined> {
    if (this.isWithdrawn) throw new Error('Its caller has stopped waiting.');
    const { entities = [], tags = [], ttl = Infinity } = this.options;
    const load = new Load(entities.length > 0 || tags.length === 0);
    for (const name of tags) load.tags.add(ownTag(name));
    this.own = { load, value: loads.run(load, async () => this.loader()) };
    const value = await this.own.value.finally(() => (load.isFinished = true));

    for (const entity of entities) this.addUnseen(entity, load);
    if (load.tags.size === 0) load.bypass('it read no entity, so nothing would invalidate it');
    const packed = load.untracked ? undefined : this.pack(value, load);
    this.tags = packed === undefined ? [] : [...load.tags];
    this.ttlMs =
      packed === undefined ? UNTRACKED_TTL_MS : Math.min(ttl, load.expiresAt - Date.now());
    this.isRefreshed &&= packed !== undefined;
    return packed;
  }

  private addUnseen(entity: Entity, load: Load): void {
    const { schema } = this.registry;
    const tables = this.registry.tablesOf(entity)?.map((name) => schema.find(name));
    if (tables?.[0] && load.tables.has(tables[0].name)) return;
    for (const table of tables ?? [undefined]) {
      if (table?.isTracked) load.add(allOf(table));
      else load.bypass(unregistered(entity));
    }
  }

  private pack(value: Value, load: Load): Packed | undefined {
    const { names } = this.registry;
    try {
      return pack(value, (prototype) => {
        this.local ||= !names.has(prototype);
        return names.get(prototype) ?? prototype;
      });
    } catch (error) {
      load.bypass(messageOf(error));
      return undefined;
    }
  }
}

export const nameOfEntity = (entity: Entity) =>
  typeof entity === 'function' ? entity.name : entity.options.name;

export const unregistered = (entity: Entity) =>
  `${nameOfEntity(entity)} is not registered with the cache, so its writes are not seen`;
