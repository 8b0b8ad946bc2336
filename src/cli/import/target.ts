import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { EventEmitterModule } from '@nestjs/event-emitter';
import { Settings } from '../../config/index.js';
import * as schema from '../../database/index.js';
import { StorageModule } from '../../modules/index.js';
import { CACHE_FORMAT, Importer, ImportModule } from '../../num-info/index.js';

@Module({})
class ImportRoot {}

/**
 * Runs the service's own write path in this process. It has no Redis, and so takes no lease that
 * instances would wait for if it were killed.
 */
export async function withImporter(
  given: Settings,
  mayMigrate: boolean,
  work: (importer: Importer) => Promise<void>,
): Promise<void> {
  const settings = Object.assign(Object.create(given) as Settings, { redis: undefined });
  if (!mayMigrate && !schema.missingFileOf(settings.database)) {
    const source = schema.migrationSource(settings.database, 'read');
    await schema.withConnection(source, 'DATABASE_URL', async (runner) => {
      if (await runner.hasTable('num_info')) await schema.refuseOlderSchema(runner);
    });
  }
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
