import type { MigrationInterface, QueryRunner } from 'typeorm';
import { byEngine } from '#cache';
import { createTable, dropTables, EXACT_TEXT, exactText, runAll } from './ddl.js';

// Expiry, rules and history. Every time is in ms since 1970, by the database's clock.

/** For MySQL's ALTER TABLE. Adoption adds them too, since the migration may already have run. */
export const EXPIRY_COLUMNS = `ADD COLUMN expires_at BIGINT NULL,
  ADD COLUMN returns_to VARCHAR(255) ${EXACT_TEXT} NULL,
  ADD KEY num_info_expiry (expires_at)`;

export class AddExpiry implements MigrationInterface {
  readonly name = 'AddExpiry1799366400000';

  async up(runner: QueryRunner): Promise<void> {
    if (await runner.hasColumn('num_info', 'expires_at')) return;
    await runAll(runner, {
      mysql: [`ALTER TABLE num_info ${EXPIRY_COLUMNS}`],
      sqlite: [
        'ALTER TABLE num_info ADD COLUMN expires_at INTEGER',
        'ALTER TABLE num_info ADD COLUMN returns_to TEXT',
        'CREATE INDEX num_info_expiry ON num_info (expires_at, info_key) WHERE expires_at IS NOT NULL',
      ],
    });
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Undoing this would keep the units of every hold for good.'));
  }
}

async function insertOnce(runner: QueryRunner, table: string, values: string): Promise<void> {
  const insert = byEngine(runner, { mysql: 'INSERT IGNORE', sqlite: 'INSERT OR IGNORE' });
  await runner.query(`${insert} INTO ${table} VALUES (${values})`);
}

export class CreateRules implements MigrationInterface {
  readonly name = 'CreateRules1799366400001';

  async up(runner: QueryRunner): Promise<void> {
    await createTable(
      runner,
      'prefix_rule',
      `prefix ${exactText(runner)} NOT NULL PRIMARY KEY, version BIGINT NOT NULL UNIQUE,
       min BIGINT, max BIGINT, ttl_ms BIGINT, history_days INTEGER`,
    );
    await createTable(
      runner,
      'prefix_rule_clock',
      'id INTEGER PRIMARY KEY, version BIGINT NOT NULL',
    );
    await insertOnce(runner, 'prefix_rule_clock', '1, 0');
  }

  down(runner: QueryRunner): Promise<void> {
    return dropTables(runner, 'prefix_rule', 'prefix_rule_clock');
  }
}

// `was` is the value before a change. `days` is how long its rule kept changes at the time.
const HISTORY = {
  mysql: [
    `CREATE TABLE IF NOT EXISTS history_change (
       position BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
       at BIGINT NOT NULL,
       op VARCHAR(16) CHARACTER SET ascii NOT NULL,
       id BIGINT NOT NULL,
       info_key VARCHAR(255) ${EXACT_TEXT} NOT NULL,
       was BIGINT NOT NULL,
       info_num BIGINT,
       actor VARCHAR(255) CHARACTER SET utf8mb4,
       reason VARCHAR(255) CHARACTER SET utf8mb4,
       days SMALLINT NOT NULL,
       KEY history_change_key (info_key, position)
     ) ENGINE = InnoDB ROW_FORMAT = DYNAMIC`,
  ],
  sqlite: [
    `CREATE TABLE history_change (
       position INTEGER PRIMARY KEY AUTOINCREMENT,
       at INTEGER NOT NULL,
       op TEXT NOT NULL,
       id INTEGER NOT NULL,
       info_key TEXT NOT NULL,
       was INTEGER NOT NULL,
       info_num INTEGER,
       actor TEXT,
       reason TEXT,
       days INTEGER NOT NULL
     ) STRICT`,
    'CREATE INDEX history_change_key ON history_change (info_key)',
  ],
};

export class CreateHistory implements MigrationInterface {
  readonly name = 'CreateHistory1799366400002';

  async up(runner: QueryRunner): Promise<void> {
    await runAll(runner, HISTORY);
    const scope = `scope ${exactText(runner, 256)} NOT NULL`;
    // Sums pass 64 bits, so they are decimal text.
    const sums = 'added VARCHAR(48) NOT NULL, removed VARCHAR(48) NOT NULL';
    const [minute, position] = ['minute INTEGER NOT NULL', 'position BIGINT NOT NULL'];
    const tables = {
      history_total: `${scope} PRIMARY KEY, ${minute}, ${sums}`,
      history_mark: `${scope}, ${minute}, ${position}, ${sums}, PRIMARY KEY (scope, minute)`,
      history_horizon: `prefix ${exactText(runner)} NOT NULL PRIMARY KEY, ${position}, at BIGINT NOT NULL`,
      history_progress: `days INTEGER PRIMARY KEY, ${position}`,
    };
    for (const [name, columns] of Object.entries(tables)) await createTable(runner, name, columns);
    await insertOnce(runner, 'history_progress', '0, 0');
    await insertOnce(runner, 'history_horizon', `'', 0, 0`);
  }

  down(runner: QueryRunner): Promise<void> {
    const kinds = ['change', 'total', 'mark', 'horizon', 'progress'];
    return dropTables(runner, ...kinds.map((kind) => `history_${kind}`));
  }
}
