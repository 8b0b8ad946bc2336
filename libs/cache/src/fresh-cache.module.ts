import {
  Module,
  type DynamicModule,
  type FactoryProvider,
  type ModuleMetadata,
} from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { createCache } from 'cache-manager';
import { DataSource } from 'typeorm';
import { CoreOptions } from './common/index.js';
import { CORE_PROVIDERS } from './core.js';
import { Database } from './database/index.js';
import { EntityCache, Tracker, type Loader } from './entities/index.js';
import {
  coreOptionsOf,
  entitiesOf,
  prepareTables,
  usable,
  type FreshCacheOptions,
} from './host.js';
import { redisStore, SHARED_CACHE } from './levels/index.js';
import { RedisService } from './redis/index.js';
import { CachedRoutes, ROUTES } from './routes/index.js';

export interface FreshCacheAsyncOptions
  extends
    Pick<ModuleMetadata, 'imports'>,
    Pick<FactoryProvider<FreshCacheOptions>, 'inject' | 'useFactory'> {
  /** The name of the DataSource, unless it is the default one. */
  dataSource?: string;
}

const OPTIONS = Symbol('options');
const SOURCE = Symbol('data source');

/** Caches what the application reads through its DataSource. One for an application. */
@Module({})
export class FreshCacheModule {
  static forRoot({
    dataSource,
    ...options
  }: FreshCacheOptions & { dataSource?: string } = {}): DynamicModule {
    return this.forRootAsync({ dataSource, useFactory: () => options });
  }

  static forRootAsync({
    imports = [],
    dataSource,
    ...factory
  }: FreshCacheAsyncOptions): DynamicModule {
    const isNamed = dataSource !== undefined && dataSource !== 'default';
    return {
      module: FreshCacheModule,
      global: true,
      imports: [DiscoveryModule, ...imports],
      providers: [
        { provide: OPTIONS, ...factory },
        {
          provide: SOURCE,
          // As @nestjs/typeorm names it.
          inject: [{ token: isNamed ? `${dataSource}DataSource` : DataSource, optional: true }],
          useFactory: (source?: DataSource) => usable(source, dataSource),
        },
        { provide: CoreOptions, inject: [SOURCE, OPTIONS], useFactory: coreOptionsOf },
        {
          provide: Database,
          inject: [SOURCE, CoreOptions],
          useFactory: (source: DataSource, options: CoreOptions) =>
            prepareTables(source).then(() => Database.open(options)),
        },
        {
          provide: SHARED_CACHE,
          inject: [RedisService],
          useFactory: (redis: RedisService) => createCache({ stores: redisStore(redis) }),
        },
        ...CORE_PROVIDERS,
        {
          provide: 'attached',
          inject: [Tracker, SOURCE, OPTIONS],
          useFactory: (tracker: Tracker, source: DataSource, options: FreshCacheOptions) =>
            tracker.attach(source, [{ entities: entitiesOf(source, options) }]),
        },
        { provide: ROUTES, useClass: CachedRoutes },
      ],
      exports: [EntityCache, ROUTES],
    };
  }

  /** For unit tests: an `EntityCache` that calls every loader, and needs no database. */
  static passThrough(): DynamicModule {
    const useValue = {
      wrap: async (...args: unknown[]) => await (args.at(-1) as Loader<unknown>)(),
      invalidate: () => Promise.resolve(),
    };
    const providers = [{ provide: EntityCache, useValue }];
    return { module: FreshCacheModule, global: true, providers, exports: providers };
  }
}
