import type { MigrationInterface, QueryRunner } from 'typeorm';
import { EXACT_TEXT } from './create-tables.js';

const MYSQL = [
  `CREATE TABLE IF NOT EXISTS lock_grant (
     name VARCHAR(255) ${EXACT_TEXT} NOT NULL PRIMARY KEY,
     holder VARCHAR(32) CHARACTER SET ascii NOT NULL,
     expires_at BIGINT NOT NULL,
     KEY lock_grant_expiry (expires_at)
   ) ENGINE = InnoDB ROW_FORMAT = DYNAMIC`,
];

const SQLITE = [
  `CREATE TABLE lock_grant (
     name TEXT NOT NULL PRIMARY KEY,
     holder TEXT NOT NULL,
     expires_at INTEGER NOT NULL
   ) STRICT`,
  `CREATE INDEX lock_grant_expiry ON lock_grant (expires_at)`,
];

/** `holder` is the digest of the token, and `expires_at` is in ms by the database's clock. */
export class CreateLocks implements MigrationInterface {
  readonly name = 'CreateLocks1798848000000';

  async up(runner: QueryRunner): Promise<void> {
    const statements = runner.dataSource.options.type === 'mysql' ? MYSQL : SQLITE;
    for (const statement of statements) await runner.query(statement);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE IF EXISTS lock_grant');
  }
}
