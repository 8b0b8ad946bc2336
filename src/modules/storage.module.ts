import { CACHE_MANAGER, CacheModule } from '@nestjs/cache-manager';
import { Inject, Logger, Module, type DynamicModule, type OnModuleInit } from '@nestjs/common';
import { DiscoveryModule, DiscoveryService } from '@nestjs/core';
import { TypeOrmModule } from '@nestjs/typeorm';
import Sqlite from 'better-sqlite3';
import { DataSource, type DataSourceOptions } from 'typeorm';
import * as cache from '#cache';
import { Committer, CoreOptions, Database, RedisService, Tracker } from '#cache';
import { Settings } from '../config/index.js';
import * as database from '../database/index.js';
import { providedBeside } from '../http/index.js';
import { featuresIn } from './entities.module.js';
import { ModuleRoutes } from './module-routes.js';
import { SqliteDataSource } from './typeorm-internals.js';

/** Whether this start ran a migration that a module brought. */
const MIGRATED = Symbol('migrated');

const OURS = Symbol('our data source');

async function migrate({ database: location }: Settings, discovery: DiscoveryService) {
  const migrations = featuresIn(discovery).flatMap((feature) => feature.migrations ?? []);
  const ran = await database.migrate(location, 'serve', [...new Set(migrations)]);
  for (const name of ran) new Logger('Database').log(`Ran the migration ${name}`);
  return migrations.some((each) => ran.includes(database.nameOfMigration(each)));
}

/** What the data source's factory needs. Nest hands it nothing but the options. */
type Needs = [Database, Tracker, DiscoveryService];

/** The application's own DataSource if it has one, since Nest would inject either of two. */
async function openDataSource(given?: DataSourceOptions): Promise<DataSource> {
  const { needs, ...options } = given as DataSourceOptions & { needs: Needs };
  const [own, tracker, discovery] = needs;
  const features = featuresIn(discovery);
  const theirs = await providedBeside(discovery, DataSource, OURS);
  if (!theirs) {
    const isSqlite = options.type === 'better-sqlite3';
    const ours = isSqlite ? new SqliteDataSource(options, tracker) : new DataSource(options);
    await tracker.attach(await ours.initialize(), features, true);
    return ours;
  }
  const known = features.filter(
    (it) => !it.writerTags || it.entities.every((e) => theirs.hasMetadata(e)),
  );
  if (await database.isSameDatabase(theirs, own)) await tracker.attach(theirs, known);
  else if (features.some(({ writerTags }) => !writerTags)) {
    throw new cache.StartError(
      "EntitiesModule needs the application's DataSource to open the database of DATABASE_URL, where writes are logged.",
    );
  }
  return theirs;
}

const providers = [
  { provide: MIGRATED, inject: [Settings, DiscoveryService], useFactory: migrate },
  {
    provide: Database,
    inject: [CoreOptions, MIGRATED],
    useFactory: (options: CoreOptions) => Database.open(options),
  },
  { provide: cache.SHARED_CACHE, useExisting: CACHE_MANAGER },
  { provide: cache.ROUTES, useClass: ModuleRoutes },
  ...cache.CORE_PROVIDERS,
  cache.Subscriptions,
  database.Scans,
];

/** The database, Redis, the change log and the cache's levels, for the service and its modules. */
@Module({
  imports: [
    DiscoveryModule,
    CacheModule.registerAsync({
      inject: [RedisService],
      useFactory: (redis: RedisService) => ({ stores: cache.redisStore(redis) }),
    }),
    TypeOrmModule.forRootAsync({
      name: database.READS,
      inject: [Database],
      useFactory: database.readsOptions,
    }),
    TypeOrmModule.forRootAsync({
      inject: [Database, Tracker, DiscoveryService],
      imports: [DiscoveryModule],
      useFactory: (...needs: Needs) => ({ ...database.modulesOptions(needs[0]), needs }),
      dataSourceFactory: openDataSource,
      extraProviders: [{ provide: OURS, useValue: true }],
    }),
  ],
  providers,
  exports: providers,
})
export class StorageModule implements OnModuleInit {
  constructor(
    @Inject(MIGRATED) private readonly hasMigrated: boolean,
    private readonly committer: Committer,
  ) {}

  /** `format` names the form of the service's values in Redis. */
  static forRoot(settings: Settings, format: string): DynamicModule {
    const useValue: CoreOptions = {
      database: settings.database,
      openSqlite: (file, options) => new Sqlite(file, options),
      redis: settings.redis,
      ttlMs: settings.cacheTtlMs,
      memoryBytes: settings.cacheMemoryBytes,
      format,
      tables: ['num_info'],
      migrationTables: [database.MIGRATIONS_TABLE],
      explain: cache.failRead,
    };
    const provider = { provide: CoreOptions, useValue };
    return { module: StorageModule, global: true, providers: [provider], exports: [provider] };
  }

  async onModuleInit(): Promise<void> {
    // A migration may have changed rows that running instances hold.
    if (this.hasMigrated) await this.committer.invalidate([cache.EVERYTHING]);
  }
}
