import type { DatabaseLocation } from '#cache';
import { databaseName, Settings } from '../config/index.js';
import * as schema from '../database/index.js';
import { adopt, checkAdoption } from './adopt/adopt.js';

const UP_TO_DATE = 'The schema is up to date.';

export async function migrateCommand({ check }: { check: boolean }): Promise<void> {
  const { database } = new Settings();
  console.log(`Using the database ${databaseName(database)}.`);
  await (check ? report(database) : apply(database)).catch(schema.failure('migrate'));
}

async function apply(location: DatabaseLocation): Promise<void> {
  await schema.withSchemaLock(schema.migrationSource(location), async (runner) => {
    await schema.refuseUnfinishedCopy(runner);
    if (await schema.holdsForeignTable(runner)) await adopt(runner);
  });
  for (const name of await schema.migrate(location)) console.log(`Ran the migration ${name}.`);
  console.log(UP_TO_DATE);
}

async function report(location: DatabaseLocation): Promise<void> {
  const missing = schema.missingFileOf(location);
  if (missing) {
    console.log(`${missing} does not exist; \`numinfo migrate\` would create it.`);
    return;
  }
  const source = schema.migrationSource(location, 'read');
  await schema.withConnection(source, 'DATABASE_URL', async (runner) => {
    await schema.refuseUnfinishedCopy(runner);
    if (await schema.holdsForeignTable(runner)) await checkAdoption(runner);
    const pending = await schema.pendingMigrations(runner);
    for (const name of pending) console.log(`The migration ${name} is pending.`);
    console.log(pending.length > 0 ? 'Nothing was changed.' : UP_TO_DATE);
  });
}
