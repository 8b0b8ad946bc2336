import { CacheModule } from '@nestjs/cache-manager';
import { Module, type DynamicModule, type OnModuleInit } from '@nestjs/common';
import { DiscoveryModule, DiscoveryService } from '@nestjs/core';
import { TypeOrmModule } from '@nestjs/typeorm';
import type { DataSourceOptions } from 'typeorm';
import {
  Acknowledgements,
  ChangeLog,
  Committer,
  EVERYTHING,
  Follower,
  Lease,
  MemberTable,
  RevisionBus,
} from './change-log/index.js';
import { Chores, Clock, FreshCacheOptions } from './common/index.js';
import { Database, modulesOptions, READS, readsOptions } from './database/index.js';
import {
  EntityCache,
  LoggedDataSource,
  Logging,
  readSchema,
  REGISTRATION,
  Registry,
  type Registration,
} from './entities/index.js';
import {
  CacheService,
  MemoryLevel,
  RedisLevel,
  redisStore,
  Subscriptions,
} from './levels/index.js';
import { RedisService } from './redis/index.js';

/** What the data source's factory needs. Nest hands it nothing but the options. */
type SourceOptions = DataSourceOptions & { needs: [Database, Logging] };

/** Value providers exist as soon as the modules are scanned, which is before any factory runs. */
const registrationsIn = (discovery: DiscoveryService) =>
  discovery
    .getProviders()
    .flatMap(({ token, instance }) => (token === REGISTRATION ? (instance as Registration) : []));

const providers = [
  {
    provide: Database,
    inject: [FreshCacheOptions, DiscoveryService],
    useFactory: (options: FreshCacheOptions, discovery: DiscoveryService) => {
      const migrations = registrationsIn(discovery).flatMap((each) => each.migrations ?? []);
      return Database.open(options, [...new Set(migrations)]);
    },
  },
  {
    provide: Registry,
    inject: [Database, DiscoveryService],
    useFactory: async (database: Database, discovery: DiscoveryService) =>
      new Registry(registrationsIn(discovery), await readSchema(database)),
  },
  ...[Clock, Chores, RedisService],
  ...[ChangeLog, Follower, RevisionBus, MemberTable, Lease, Acknowledgements, Committer],
  ...[MemoryLevel, RedisLevel, CacheService, Subscriptions, Logging, EntityCache],
];

/** The database, Redis, the change log and the cache's levels. One for an application. */
@Module({
  imports: [
    DiscoveryModule,
    CacheModule.registerAsync({
      inject: [RedisService],
      useFactory: (redis: RedisService) => ({ stores: redisStore(redis) }),
    }),
    TypeOrmModule.forRootAsync({ name: READS, inject: [Database], useFactory: readsOptions }),
    TypeOrmModule.forRootAsync({
      inject: [Database, Logging],
      useFactory: (...needs: [Database, Logging]) => ({ ...modulesOptions(needs[0]), needs }),
      dataSourceFactory: (given) => {
        const { needs, ...options } = given as SourceOptions;
        return new LoggedDataSource(options, ...needs).initialize();
      },
    }),
  ],
  providers,
  exports: providers,
})
export class FreshCacheModule implements OnModuleInit {
  constructor(
    private readonly database: Database,
    private readonly committer: Committer,
  ) {}

  static forRoot(options: FreshCacheOptions): DynamicModule {
    const provider = { provide: FreshCacheOptions, useValue: options };
    return { module: FreshCacheModule, global: true, providers: [provider], exports: [provider] };
  }

  async onModuleInit(): Promise<void> {
    // A migration may have changed rows that running instances hold.
    if (this.database.ranModuleMigrations) await this.committer.invalidate([EVERYTHING]);
  }
}
