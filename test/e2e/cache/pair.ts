import { Test } from '@nestjs/testing';
import { TypeOrmModule } from '@nestjs/typeorm';
import { DataSource, type DataSourceOptions, type EntityManager } from 'typeorm';
import type * as Internals from '../../../libs/cache/src/index.js';
import type * as Package from '../../../libs/cache/src/public.js';
import { defer, eventually, type Stack } from '../../support/index.js';
import { ENTITIES, restock, tablesFor, type Engine } from './model.js';

/** The cache under test, which may be a mutant. */
export type Library = Pick<typeof Package, 'FreshCacheModule' | 'EntityCache'> &
  Pick<typeof Internals, 'Lease' | 'MemberTable'>;

/** A read or a write. In SQL, `:name` stands for one of the values, and `$db` for the database. */
export type Action<Values = object> = (string | ((m: EntityManager, values: Values) => unknown)) & {
  options?: Package.CacheOptions;
};

/** Its message tells what was read, and after what. */
export class Stale extends Error {}

/** For lists of actions: those that only some engines can run. */
export const only = <Item>(isAble: boolean, ...items: Item[]) => (isAble ? items : []);

interface Instance {
  manager: EntityManager;
  cache: Package.EntityCache;
}

/** Two applications on one database, each with nothing but TypeORM and the cache. */
export class Pair {
  private era = 0;
  private history: string[] = [];

  private constructor(
    readonly engine: Engine,
    private readonly database: string,
    private readonly instances: Instance[],
  ) {}

  static async start(library: Library, { engine, create }: Stack): Promise<Pair> {
    const { DATABASE_URL: url, REDIS_URL: redisUrl } = await create();
    const options: DataSourceOptions =
      engine === 'sqlite'
        ? { type: 'better-sqlite3', database: url.slice('sqlite:'.length) }
        : { type: engine, url };
    const bare = await new DataSource(options).initialize();
    for (const statement of tablesFor(engine)) await bare.query(statement);
    await bare.destroy();

    const start = async () => {
      const imports = [
        TypeOrmModule.forRoot({ ...options, entities: ENTITIES }),
        library.FreshCacheModule.forRoot({ redisUrl }),
      ];
      const app = await Test.createTestingModule({ imports }).compile();
      app.useLogger(false);
      defer(() => app.close());
      return app.init();
    };
    const apps = [await start(), await start()];
    // Only under a lease does an instance answer without asking the database.
    const isLeased = (app) =>
      app.get(library.Lease).isHeld && app.get(library.MemberTable).members.size === 2;
    if (redisUrl) await eventually(() => apps.every(isLeased));
    return new Pair(
      engine,
      engine === 'sqlite' ? 'main' : new URL(url).pathname.slice(1),
      apps.map((app) => ({
        manager: app.get(DataSource).manager,
        cache: app.get(library.EntityCache),
      })),
    );
  }

  /** Back to the first rows, with nothing cached. */
  async reset(): Promise<void> {
    await restock(this.instances[0].manager);
    this.era++;
    this.history = [];
  }

  async write<Values>(at: number, action: Action<Values>, values?: Values): Promise<void> {
    this.history.push(nameOf(action, values));
    await this.run(at, action, values);
  }

  /** Reads through the cache. It throws `Stale` if the database now has another answer. */
  async read<Values>(at: number, action: Action<Values>, values?: Values) {
    const name = nameOf(action, values);
    let isHit = true;
    const load = () => {
      isHit = false;
      return this.run(at, action, values);
    };
    const { cache } = this.instances[at];
    const answer = JSON.stringify(await cache.wrap(this.era + name, action.options ?? {}, load));
    const truth = isHit ? JSON.stringify(await this.run(at, action, values)) : answer;
    if (answer !== truth) {
      const writes = this.history.join('\n');
      throw new Stale(`${name}\ngave ${answer}\nfor  ${truth}\nafter\n${writes}`);
    }
    return { answer, isHit };
  }

  private run<Values>(at: number, action: Action<Values>, values: Values): unknown {
    const { manager } = this.instances[at];
    if (typeof action !== 'string') return action(manager, values);
    const parameters = [];
    const text = action
      .replaceAll('$db', this.database)
      .replace(/:(\w+)/g, (_, name) => (parameters.push(values[name]), '?'));
    return manager.query(text, parameters);
  }
}

export const nameOf = (action: unknown, values: unknown = '') =>
  `${String(action).replace(/\s+/g, ' ')} ${JSON.stringify(values)}`;
