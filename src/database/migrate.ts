import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { DataSource, MigrationExecutor, type QueryRunner } from 'typeorm';
import {
  byEngine,
  messageOf,
  Primary,
  StartError,
  type DatabaseLocation,
  type Purpose,
} from '#cache';
import { dataSourceOptions } from './data-sources.js';
import { MIGRATIONS, type Migration, OWN_TABLE } from './migrations.js';
import { column, isMysql } from './runner.js';

export const MIGRATIONS_TABLE = 'numinfo_migrations';
/** Holds a row from before `numinfo copy` fills a database until that commits. */
export const UNFINISHED_COPY = 'numinfo_unfinished_copy';
const WAIT_SECONDS = 600;

export function migrationSource(
  location: DatabaseLocation,
  purpose: Purpose = 'migrate',
  others: Migration[] = [],
): DataSource {
  const primary = new Primary(location, purpose);
  return new DataSource({
    ...dataSourceOptions(location, { lockWaitSeconds: WAIT_SECONDS, primary }),
    migrations: [...MIGRATIONS, ...others],
    migrationsTableName: MIGRATIONS_TABLE,
  });
}

export const nameOfMigration = (Each: Migration) => new Each().name ?? Each.name;

/** Brings the schema up to date. Returns the names of the migrations that it ran. */
export function migrate(
  location: DatabaseLocation,
  purpose: Purpose = 'migrate',
  others: Migration[] = [],
): Promise<string[]> {
  return withSchemaLock(migrationSource(location, purpose, others), async (runner) => {
    await refuseUnfinishedCopy(runner);
    if (await holdsForeignTable(runner)) {
      throw new StartError(
        'The database holds a num_info table that NumInfo did not make, and it was left as it is. Run `numinfo migrate --check` to see whether it can be adopted.',
      );
    }
    await skipRunByTypeOrm(runner);
    const executor = new MigrationExecutor(runner.dataSource, runner);
    const ran = await executor.executePendingMigrations().catch((error: unknown) => {
      throw new StartError(`Cannot migrate the database (DATABASE_URL): ${messageOf(error)}`);
    });
    return ran.map(({ name }) => name);
  });
}

/** An application may have run its migrations itself before it gave them to us. */
async function skipRunByTypeOrm(runner: QueryRunner): Promise<void> {
  if (!(await runner.hasColumn('migrations', 'timestamp'))) return;
  const ran = await column(runner, 'SELECT name FROM migrations');
  const { migrations } = runner.dataSource;
  const due = migrations.filter(({ name, constructor }) => !ran.includes(name ?? constructor.name));
  migrations.splice(0, Infinity, ...due);
}

/** Connects, and runs `work` while no other process can change the schema. */
export function withSchemaLock<T>(
  source: DataSource,
  work: (runner: QueryRunner) => Promise<T>,
  setting = 'DATABASE_URL',
): Promise<T> {
  return withConnection(source, setting, async (runner) => {
    await (isMysql(runner) ? lockMysql(runner) : lockSqlite(runner, setting));
    const result = await work(runner);
    if (runner.isTransactionActive) await runner.commitTransaction();
    return result;
  });
}

/** Closing the connection frees its locks and rolls back what is not committed. */
export async function withConnection<T>(
  source: DataSource,
  setting: string,
  work: (runner: QueryRunner) => Promise<T>,
): Promise<T> {
  await source.initialize().catch((error: unknown) => {
    throw cannotOpen(setting, error);
  });
  const runner = source.createQueryRunner();
  try {
    return await work(runner);
  } finally {
    await runner.release();
    await source.destroy();
  }
}

function cannotOpen(setting: string, error: unknown): StartError {
  const cause = messageOf(error);
  const advice = /self.signed/.test(cause)
    ? ". Name the provider's authority with ?ssl_ca=FILE"
    : '';
  return new StartError(`Cannot open the database (${setting}): ${cause}${advice}`);
}

export async function refuseUnfinishedCopy(runner: QueryRunner): Promise<void> {
  if (!(await runner.hasTable(UNFINISHED_COPY))) return;
  const rows = (await runner.query(`SELECT 1 FROM ${UNFINISHED_COPY}`)) as unknown[];
  if (rows.length === 0) return;
  throw new StartError(
    `A copy into this database has not finished. Run \`numinfo copy\` again, or drop the table ${UNFINISHED_COPY} to go on without the copy.`,
  );
}

export async function holdsForeignTable(runner: QueryRunner): Promise<boolean> {
  if (!isMysql(runner)) {
    return (await runner.hasTable('num_info')) && !(await runner.hasTable(MIGRATIONS_TABLE));
  }
  const tables = (await runner.query(
    `SELECT table_comment AS comment FROM information_schema.tables
     WHERE table_schema = DATABASE() AND table_name = 'num_info'`,
  )) as { comment: string }[];
  return tables.some(({ comment }) => comment !== OWN_TABLE);
}

async function lockMysql(runner: QueryRunner): Promise<void> {
  const [row] = (await runner.query(
    `SELECT GET_LOCK(CONCAT('numinfo:', CRC32(DATABASE())), ?) AS locked`,
    [WAIT_SECONDS],
  )) as { locked: unknown }[];
  if (Number(row?.locked) !== 1) throw new StartError('Another instance is still migrating.');
}

async function lockSqlite(runner: QueryRunner, setting: string): Promise<void> {
  // Two processes that switch a new file to WAL at once fail without waiting for each other.
  for (let attempt = 1; ; attempt++) {
    try {
      await runner.query('PRAGMA journal_mode = WAL');
      break;
    } catch (error) {
      if (attempt === 20 || !messageOf(error).includes('locked')) throw cannotOpen(setting, error);
      await sleep(Math.random() * 100);
    }
  }
  // TypeORM's BEGIN takes no lock until the first write, so make one that changes nothing.
  const [row] = (await runner.query('PRAGMA user_version')) as { user_version: number }[];
  await runner.startTransaction();
  await runner.query(`PRAGMA user_version = ${String(row?.user_version)}`);
}

/** Unlike TypeORM's own listing, this does not create the table of migrations. */
export async function pendingMigrations(runner: QueryRunner): Promise<string[]> {
  const hasRun = await runner.hasTable(MIGRATIONS_TABLE);
  const ran = hasRun ? await column(runner, `SELECT name FROM ${MIGRATIONS_TABLE}`) : [];
  const names = runner.dataSource.migrations.map(({ name }) => String(name));
  return names.filter((name) => !ran.includes(name));
}

/** The file of a SQLite database, if it does not exist. Opening it would create it. */
export const missingFileOf = (location: DatabaseLocation) =>
  location.engine === 'sqlite' && !existsSync(location.file) ? location.file : undefined;

export async function markUnfinishedCopy(runner: QueryRunner): Promise<void> {
  const engine = byEngine(runner, { mysql: 'ENGINE = InnoDB', sqlite: '' });
  await runner.query(
    `CREATE TABLE IF NOT EXISTS ${UNFINISHED_COPY} (id INTEGER PRIMARY KEY) ${engine}`,
  );
  await runner.query(`REPLACE INTO ${UNFINISHED_COPY} VALUES (1)`);
}

/** For a command that must not migrate. */
export async function refuseOlderSchema(runner: QueryRunner): Promise<void> {
  await refuseUnfinishedCopy(runner);
  if ((await pendingMigrations(runner)).length === 0) return;
  throw new StartError('The database has no schema, or an older one. Run `numinfo migrate` first.');
}
