import { existsSync } from 'node:fs';
import { databaseName, Settings, type DatabaseLocation } from '../config/index.js';
import {
  holdsForeignTable,
  migrate,
  migrationSource,
  refuseUnfinishedCopy,
  withConnection,
  withSchemaLock,
} from '../database/index.js';
import { adopt, checkAdoption } from './adopt/adopt.js';
import { failure, pendingMigrations } from './sql.js';

const UP_TO_DATE = 'The schema is up to date.';

export async function migrateCommand({ check }: { check: boolean }): Promise<void> {
  const { database } = new Settings();
  console.log(`Using the database ${databaseName(database)}.`);
  await (check ? report(database) : apply(database)).catch(failure('migrate'));
}

async function apply(location: DatabaseLocation): Promise<void> {
  await withSchemaLock(migrationSource(location), async (runner) => {
    await refuseUnfinishedCopy(runner);
    if (await holdsForeignTable(runner)) await adopt(runner);
  });
  for (const name of await migrate(location)) console.log(`Ran the migration ${name}.`);
  console.log(UP_TO_DATE);
}

async function report(location: DatabaseLocation): Promise<void> {
  if (location.engine === 'sqlite' && !existsSync(location.file)) {
    console.log(`${location.file} does not exist; \`numinfo migrate\` would create it.`);
    return;
  }
  await withConnection(migrationSource(location), 'DATABASE_URL', async (runner) => {
    await refuseUnfinishedCopy(runner);
    if (await holdsForeignTable(runner)) await checkAdoption(runner);
    const pending = await pendingMigrations(runner);
    for (const name of pending) console.log(`The migration ${name} is pending.`);
    console.log(pending.length > 0 ? 'Nothing was changed.' : UP_TO_DATE);
  });
}
