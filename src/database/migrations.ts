import type { MigrationInterface, QueryRunner } from 'typeorm';
import { createChangeTables } from '#cache';
import { AddExpiry, CreateHistory, CreateRules } from './billing-migrations.js';
import { EXACT_TEXT, runAll } from './ddl.js';
import { CreateImports } from './import-migration.js';
import { CreateKeys } from './key-migrations.js';

/** The comment by which a MySQL `num_info` table is known as ours. */
export const OWN_TABLE = 'NumInfo counters';

// Rows are clustered by key, so that a prefix is one range of the table and no index has to
// hold info_num, which every increment changes.
const MYSQL = [
  `CREATE TABLE IF NOT EXISTS num_info (
     id BIGINT NOT NULL AUTO_INCREMENT,
     name VARCHAR(255) CHARACTER SET utf8mb4 NOT NULL DEFAULT '',
     info_key VARCHAR(255) ${EXACT_TEXT} NOT NULL,
     info_num BIGINT NOT NULL DEFAULT 0,
     PRIMARY KEY (info_key),
     UNIQUE KEY num_info_id (id)
   ) ENGINE = InnoDB ROW_FORMAT = DYNAMIC COMMENT = '${OWN_TABLE}'`,
  `CREATE TABLE IF NOT EXISTS idempotency_record (
     id VARCHAR(300) ${EXACT_TEXT} NOT NULL PRIMARY KEY,
     request VARCHAR(32) CHARACTER SET ascii NOT NULL,
     outcome MEDIUMTEXT CHARACTER SET utf8mb4 NOT NULL,
     expires_at BIGINT NOT NULL,
     KEY idempotency_record_expiry (expires_at)
   ) ENGINE = InnoDB ROW_FORMAT = DYNAMIC`,
];

// AUTOINCREMENT keeps ids from being reused, and needs rows clustered by id; hence the index.
const SQLITE = [
  `CREATE TABLE num_info (
     id INTEGER PRIMARY KEY AUTOINCREMENT,
     name TEXT NOT NULL DEFAULT '',
     info_key TEXT NOT NULL UNIQUE,
     info_num INTEGER NOT NULL DEFAULT 0
   ) STRICT`,
  `CREATE INDEX num_info_prefix ON num_info (info_key, info_num)`,
  `CREATE TABLE idempotency_record (
     id TEXT NOT NULL PRIMARY KEY,
     request TEXT NOT NULL,
     outcome TEXT NOT NULL,
     expires_at INTEGER NOT NULL
   ) STRICT`,
  `CREATE INDEX idempotency_record_expiry ON idempotency_record (expires_at)`,
];

/** MySQL commits each DDL statement, so every step here can be run again after a crash. */
class CreateTables implements MigrationInterface {
  readonly name = 'CreateTables1798761600000';

  async up(runner: QueryRunner): Promise<void> {
    await runAll(runner, { mysql: MYSQL, sqlite: SQLITE });
    await createChangeTables(runner);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Undoing this would delete every counter; drop the database.'));
  }
}

const MYSQL_LOCKS = [
  `CREATE TABLE IF NOT EXISTS lock_grant (
     name VARCHAR(255) ${EXACT_TEXT} NOT NULL PRIMARY KEY,
     holder VARCHAR(32) CHARACTER SET ascii NOT NULL,
     expires_at BIGINT NOT NULL,
     KEY lock_grant_expiry (expires_at)
   ) ENGINE = InnoDB ROW_FORMAT = DYNAMIC`,
];

const SQLITE_LOCKS = [
  `CREATE TABLE lock_grant (
     name TEXT NOT NULL PRIMARY KEY,
     holder TEXT NOT NULL,
     expires_at INTEGER NOT NULL
   ) STRICT`,
  `CREATE INDEX lock_grant_expiry ON lock_grant (expires_at)`,
];

/** `holder` is the digest of the token, and `expires_at` is in ms by the database's clock. */
class CreateLocks implements MigrationInterface {
  readonly name = 'CreateLocks1798848000000';

  async up(runner: QueryRunner): Promise<void> {
    await runAll(runner, { mysql: MYSQL_LOCKS, sqlite: SQLITE_LOCKS });
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE IF EXISTS lock_grant');
  }
}

/** Adds `change_clock.server`, by which a copy is told from its source. */
class RecordServer implements MigrationInterface {
  readonly name = 'RecordServer1799020800000';

  async up(runner: QueryRunner): Promise<void> {
    await createChangeTables(runner);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE change_clock DROP COLUMN server');
  }
}

/** Adds `change_pending`, where modules' transactions leave their tags. */
class CreatePendingChanges implements MigrationInterface {
  readonly name = 'CreatePendingChanges1799107200000';

  async up(runner: QueryRunner): Promise<void> {
    await createChangeTables(runner);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE IF EXISTS change_pending');
  }
}

export type Migration = new () => MigrationInterface;

export const MIGRATIONS = [
  CreateTables,
  CreateLocks,
  RecordServer,
  CreatePendingChanges,
  AddExpiry,
  CreateRules,
  CreateHistory,
  CreateKeys,
  CreateImports,
];
