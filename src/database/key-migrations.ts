import type { MigrationInterface, QueryRunner } from 'typeorm';
import { byEngine } from '#cache';
import { createTable, dropTables, exactText } from './ddl.js';

/** `hash` is the SHA-256 of the secret, `prefixes` a JSON list, and `created_at` in ms. */
export class CreateKeys implements MigrationInterface {
  readonly name = 'CreateKeys1799366400010';

  async up(runner: QueryRunner): Promise<void> {
    const json = byEngine(runner, { mysql: 'TEXT CHARACTER SET utf8mb4', sqlite: 'TEXT' });
    await createTable(
      runner,
      'api_key',
      `id ${exactText(runner, 36)} NOT NULL PRIMARY KEY, hash ${exactText(runner, 64)} NOT NULL,
       name ${exactText(runner)} NOT NULL, scope VARCHAR(8) NOT NULL, prefixes ${json},
       created_at BIGINT NOT NULL`,
    );
  }

  down(runner: QueryRunner): Promise<void> {
    return dropTables(runner, 'api_key');
  }
}
