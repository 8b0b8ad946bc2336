import { Global, Module, type OnModuleInit } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { TypeOrmModule } from '@nestjs/typeorm';
import { DataSource, type DataSourceOptions } from 'typeorm';
import { Acknowledgements, ChangeLog, Committer, EVERYTHING } from '../changes/index.js';
import { Database, modulesOptions, providedValues } from '../database/index.js';
import { prepareCachedRoutes } from './cached-routes.js';
import { LoggedDataSource } from './data-source.js';
import { EntityCache } from './entity-cache.js';
import { REGISTRATION, Registry, type Registration } from './registry.js';
import { readSchema } from './schema.js';
import type { Logging } from './session.js';

/** What the data source's factory needs. Nest hands it nothing but the options. */
type Options = DataSourceOptions & { needs: [Database, Logging] };

@Global()
@Module({
  imports: [
    TypeOrmModule.forRootAsync({
      inject: [Database, Registry, ChangeLog, Acknowledgements],
      useFactory: (
        database: Database,
        registry: Registry,
        log: ChangeLog,
        acknowledgements: Acknowledgements,
      ) => ({
        ...modulesOptions(database),
        needs: [database, { registry, log, acknowledgements }],
      }),
      dataSourceFactory: (given) => {
        const { needs, ...options } = given as Options;
        return new LoggedDataSource(options, ...needs).initialize();
      },
    }),
  ],
  providers: [
    EntityCache,
    {
      provide: Registry,
      inject: [ModulesContainer, Database],
      useFactory: async (modules: ModulesContainer, database: Database) =>
        new Registry(
          providedValues(modules, REGISTRATION) as Registration[],
          await readSchema(database),
        ),
    },
  ],
  exports: [EntityCache, Registry],
})
export class EntityCacheModule implements OnModuleInit {
  constructor(
    modules: ModulesContainer,
    cache: EntityCache,
    private readonly database: Database,
    private readonly committer: Committer,
    // The registry is complete once the data source is.
    _source: DataSource,
  ) {
    prepareCachedRoutes(modules, cache);
  }

  async onModuleInit(): Promise<void> {
    // A migration may have changed rows that running instances hold.
    if (this.database.ranModuleMigrations) await this.committer.invalidate([EVERYTHING]);
  }
}
