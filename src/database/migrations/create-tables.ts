import { randomBytes, randomInt } from 'node:crypto';
import type { MigrationInterface, QueryRunner } from 'typeorm';

/** Compared byte for byte on MySQL and MariaDB alike. Plain utf8mb4_bin ignores trailing spaces. */
export const EXACT_TEXT =
  'CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */';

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

const changeTables = (key: string, ending: string) => [
  `CREATE TABLE IF NOT EXISTS change_clock (
     id ${key}, revision BIGINT NOT NULL, evictions BIGINT NOT NULL,
     lease_ms INTEGER NOT NULL, deployment VARCHAR(16) NOT NULL
   ) ${ending}`,
  `CREATE TABLE IF NOT EXISTS change_log (
     revision ${key}, token BIGINT NOT NULL, tags MEDIUMTEXT NOT NULL
   ) ${ending}`,
  `CREATE TABLE IF NOT EXISTS change_member (id ${key}, beats BIGINT NOT NULL) ${ending}`,
];

/** MySQL commits each DDL statement, so every step here can be run again after a crash. */
export class CreateTables implements MigrationInterface {
  readonly name = 'CreateTables1798761600000';

  async up(runner: QueryRunner): Promise<void> {
    const mysql = runner.dataSource.options.type === 'mysql';
    const statements = mysql
      ? [...MYSQL, ...changeTables('BIGINT NOT NULL PRIMARY KEY', 'ENGINE = InnoDB CHARSET ascii')]
      : [...SQLITE, ...changeTables('INTEGER PRIMARY KEY', '')];
    for (const statement of statements) await runner.query(statement);

    const insert = mysql ? 'INSERT IGNORE' : 'INSERT';
    await runner.query(`${insert} INTO change_log VALUES (0, ?, '')`, [randomInt(1, 2 ** 48)]);
    await runner.query(
      `${insert} INTO change_clock (id, revision, evictions, lease_ms, deployment) VALUES (1, 0, 0, 1000, ?)`,
      [randomBytes(6).toString('hex')],
    );
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Undoing this would delete every counter; drop the database.'));
  }
}
