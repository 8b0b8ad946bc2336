import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { EventEmitterModule } from '@nestjs/event-emitter';
import type { DatabaseLocation } from '#cache';
import { Settings } from '../../config/index.js';
import * as schema from '../../database/index.js';
import { StorageModule } from '../../modules/index.js';
import { CACHE_FORMAT, Importer, ImportModule } from '../../num-info/index.js';

@Module({})
class ImportRoot {}

type Work = (importer: Importer) => Promise<void>;

/**
 * Runs the service's own write path in this process. A dry run makes no file and no table: where
 * there is no schema yet, it checks against an empty database that is then thrown away.
 */
export async function withImporter(settings: Settings, isDry: boolean, work: Work): Promise<void> {
  if (!isDry || (await hasSchema(settings.database)))
    return runOn(settings.database, settings, work);
  await using scratch = await mkdtempDisposable(join(tmpdir(), 'numinfo-'));
  await runOn({ engine: 'sqlite', file: join(scratch.path, 'empty.db') }, settings, work);
}

/** Refuses a schema that would have to be migrated. */
async function hasSchema(database: DatabaseLocation): Promise<boolean> {
  if (schema.missingFileOf(database)) return false;
  const source = schema.migrationSource(database, 'read');
  return schema.withConnection(source, 'DATABASE_URL', async (runner) => {
    const hasCounters = await runner.hasTable('num_info');
    await (hasCounters ? schema.refuseOlderSchema(runner) : schema.refuseUnfinishedCopy(runner));
    return hasCounters;
  });
}

async function runOn(database: DatabaseLocation, given: Settings, work: Work): Promise<void> {
  // With no Redis it takes no lease, which instances would wait for if it were killed.
  const settings = Object.assign(Object.create(given) as Settings, { database, redis: undefined });
  const context = await NestFactory.createApplicationContext(
    {
      module: ImportRoot,
      global: true,
      imports: [
        EventEmitterModule.forRoot(),
        StorageModule.forRoot(settings, CACHE_FORMAT),
        ImportModule,
      ],
      providers: [{ provide: Settings, useValue: settings }],
      exports: [Settings],
    },
    { abortOnError: false, logger: false },
  );
  const importer = context.get(Importer);
  try {
    await work(importer);
  } finally {
    await importer.acknowledged;
    await context.close();
  }
}
