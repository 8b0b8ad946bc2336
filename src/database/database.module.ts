import { Global, Module, type DynamicModule } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { TypeOrmModule } from '@nestjs/typeorm';
import { Settings } from '../config/index.js';
import { READS, readsOptions } from './data-sources.js';
import { Database } from './database.js';
import type { Migration } from './migrate.js';

const MIGRATIONS = Symbol('migrations');

@Module({})
export class MigrationsModule {
  /** Adds migrations to those that run at start. */
  static register(migrations: Migration[]): DynamicModule {
    return { module: MigrationsModule, providers: [{ provide: MIGRATIONS, useValue: migrations }] };
  }
}

/** Value providers exist as soon as the modules are scanned, which is before any factory runs. */
export const providedValues = (modules: ModulesContainer, token: symbol): unknown[] =>
  [...modules.values()].flatMap((module) => module.providers.get(token)?.instance ?? []);

@Global()
@Module({
  imports: [
    TypeOrmModule.forRootAsync({
      name: READS,
      inject: [Database],
      useFactory: readsOptions,
    }),
  ],
  providers: [
    {
      provide: Database,
      inject: [Settings, ModulesContainer],
      useFactory: (settings: Settings, modules: ModulesContainer) =>
        Database.open(settings.database, [
          ...new Set(providedValues(modules, MIGRATIONS) as Migration[]),
        ]),
    },
  ],
  exports: [Database],
})
export class DatabaseModule {}
