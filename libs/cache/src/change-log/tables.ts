import { randomBytes } from 'node:crypto';
import type { MigrationInterface, QueryRunner } from 'typeorm';
import { randomId, StartError } from '../common/index.js';
import { byEngine } from '../database/index.js';

function tablesFor(runner: QueryRunner): Record<string, string[]> {
  const key = byEngine(runner, {
    mysql: 'BIGINT NOT NULL PRIMARY KEY',
    sqlite: 'INTEGER PRIMARY KEY',
  });
  const [number, tags] = ['BIGINT NOT NULL', 'tags MEDIUMTEXT NOT NULL'];
  const clock = ['lease_ms INTEGER NOT NULL', 'deployment VARCHAR(16) NOT NULL'];
  return {
    change_log: [`revision ${key}`, `token ${number}`, tags],
    change_member: [`id ${key}`, `beats ${number}`],
    ...byEngine(runner, { mysql: { change_pending: [`id ${key}`, tags] }, sqlite: {} }),
    change_clock: [`id ${key}`, `revision ${number}`, `evictions ${number}`, ...clock],
  };
}

/** It makes only what is missing, so it needs no privilege where all is there. */
export async function createChangeTables(runner: QueryRunner): Promise<void> {
  const [ending, insert] = byEngine(runner, {
    mysql: ['ENGINE = InnoDB CHARSET ascii', 'INSERT IGNORE'],
    // So that our inserts leave the application's last_insert_rowid() alone.
    sqlite: ['WITHOUT ROWID', 'INSERT OR IGNORE'],
  } as const);
  const has = (table: string, columns: string) =>
    runner.query(`SELECT ${columns} FROM ${table} WHERE 0`).then(Boolean, () => false);

  for (const [table, columns] of Object.entries(tablesFor(runner))) {
    if (!(await runner.hasTable(table))) {
      await runner.query(`CREATE TABLE IF NOT EXISTS ${table} (${columns.join()}) ${ending}`);
    } else if (!(await has(table, columns.map((column) => column.split(' ')[0]).join()))) {
      throw new StartError(`The cache needs the name ${table} for a table of its own.`);
    }
  }
  if (((await runner.query('SELECT 1 FROM change_clock')) as unknown[]).length === 0) {
    await runner.query(`${insert} INTO change_log VALUES (0, ?, '')`, [randomId()]);
    await runner.query(
      `${insert} INTO change_clock (id, revision, evictions, lease_ms, deployment) VALUES (1, 0, 0, 1000, ?)`,
      [randomBytes(6).toString('hex')],
    );
  }
  if (await runner.hasColumn('change_clock', 'server')) return;
  await runner
    .query('ALTER TABLE change_clock ADD COLUMN server BIGINT NOT NULL DEFAULT 0')
    .catch(async (error: unknown) => {
      // Another instance may have started at the same moment.
      if (!(await has('change_clock', 'server'))) throw error;
    });
}

/** For an application whose database user may not create tables. */
export class CreateFreshCacheTables implements MigrationInterface {
  readonly name = 'CreateFreshCacheTables1799107200000';

  up(runner: QueryRunner): Promise<void> {
    return createChangeTables(runner);
  }

  async down(runner: QueryRunner): Promise<void> {
    for (const table of Object.keys(tablesFor(runner))) await runner.query(`DROP TABLE ${table}`);
  }
}
