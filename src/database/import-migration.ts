import type { MigrationInterface, QueryRunner } from 'typeorm';
import { createTable, dropTables, exactText } from './ddl.js';

/** How far each import has got. `id` is the digest of its rows, and `source` of where they came from. */
export class CreateImports implements MigrationInterface {
  readonly name = 'CreateImports1799366400020';

  up(runner: QueryRunner): Promise<void> {
    return createTable(
      runner,
      'import_progress',
      `id ${exactText(runner, 64)} NOT NULL PRIMARY KEY, source ${exactText(runner, 64)} NOT NULL,
       last_key ${exactText(runner)} NOT NULL, is_done INTEGER NOT NULL`,
    );
  }

  down(runner: QueryRunner): Promise<void> {
    return dropTables(runner, 'import_progress');
  }
}
