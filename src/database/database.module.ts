import { Global, Module, type DynamicModule } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { TypeOrmModule } from '@nestjs/typeorm';
import { Settings } from '../config/index.js';
import { dataSourceOptions, READS, readsOptions } from './data-sources.js';
import { Database } from './database.js';
import type { Migration } from './migrate.js';

const MIGRATIONS = Symbol('migrations');
const NEST_OPTIONS = { autoLoadEntities: true, retryAttempts: 1 };

@Module({})
export class MigrationsModule {
  /** Adds migrations to those that run at start. */
  static register(migrations: Migration[]): DynamicModule {
    return { module: MigrationsModule, providers: [{ provide: MIGRATIONS, useValue: migrations }] };
  }
}

// Value providers exist as soon as the modules are scanned, which is before any factory runs.
const registeredMigrations = (modules: ModulesContainer) =>
  [...modules.values()].flatMap(
    (module) => (module.providers.get(MIGRATIONS)?.instance ?? []) as Migration[],
  );

@Global()
@Module({
  imports: [
    TypeOrmModule.forRootAsync({
      inject: [Database],
      useFactory: ({ location }: Database) => ({ ...dataSourceOptions(location), ...NEST_OPTIONS }),
    }),
    TypeOrmModule.forRootAsync({
      name: READS,
      inject: [Database],
      useFactory: ({ location }: Database) => ({ ...readsOptions(location), ...NEST_OPTIONS }),
    }),
  ],
  providers: [
    {
      provide: Database,
      inject: [Settings, ModulesContainer],
      useFactory: (settings: Settings, modules: ModulesContainer) =>
        Database.open(settings.database, [...new Set(registeredMigrations(modules))]),
    },
  ],
  exports: [Database],
})
export class DatabaseModule {}
