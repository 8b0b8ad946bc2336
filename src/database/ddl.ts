import type { QueryRunner } from 'typeorm';
import { byEngine } from '#cache';

/** Compared byte for byte on MySQL and MariaDB alike. Plain utf8mb4_bin ignores trailing spaces. */
export const EXACT_TEXT =
  'CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */';

export async function runAll(runner: QueryRunner, each: Record<'mysql' | 'sqlite', string[]>) {
  for (const statement of byEngine(runner, each)) await runner.query(statement);
}

/** The type of a column of text that is compared byte for byte. */
export const exactText = (runner: QueryRunner, length = 255) =>
  byEngine(runner, { mysql: `VARCHAR(${length}) ${EXACT_TEXT}`, sqlite: 'TEXT' });

/** A table that is clustered by its primary key. */
export async function createTable(runner: QueryRunner, name: string, columns: string) {
  const ending = byEngine(runner, {
    mysql: 'ENGINE = InnoDB ROW_FORMAT = DYNAMIC',
    sqlite: 'WITHOUT ROWID',
  });
  await runner.query(`CREATE TABLE IF NOT EXISTS ${name} (${columns}) ${ending}`);
}

export async function dropTables(runner: QueryRunner, ...names: string[]): Promise<void> {
  for (const name of names) await runner.query(`DROP TABLE IF EXISTS ${name}`);
}
