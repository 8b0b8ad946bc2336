import type { DataSource, QueryRunner } from 'typeorm';
import { StartError } from '#cache';
import * as schema from '../../database/index.js';
import { encodingRepairs, ID, rowFaults } from './rows.js';
import { hiddenFaults, indexNames, shapeFaults } from './shape.js';

const EFFECTS = `  Keys become case-sensitive: "Likes" no longer finds "likes". Accents and trailing spaces count too.
  Null numbers become 0, and null names become empty.
  The table's indexes are replaced by a primary key on info_key and a unique index on id.
  Stop other programs, triggers and events that write to the table: cached reads would miss their writes.`;

export async function checkAdoption(runner: QueryRunner): Promise<void> {
  await checkShape(runner);
  await checkRows(runner);
  console.log(`The table num_info can be adopted by \`numinfo migrate\`.\n${EFFECTS}`);
}

/** Turns another program's `num_info` into the table that the migrations make. */
export async function adopt(runner: QueryRunner): Promise<void> {
  await checkShape(runner);
  // No row may slip in between the check and the change. Each alias needs a lock of its own.
  await runner.query('LOCK TABLES num_info WRITE, num_info AS other READ');
  await checkRows(runner);
  // Not after the ALTER, past which a rerun sees nothing to adopt. The lock keeps caches from
  // filling in between.
  await voidCaches(runner.dataSource);
  // Without strict mode, ALTER fills in the nulls itself. One statement is all or nothing.
  await runner.query(`SET sql_mode = 'NO_ENGINE_SUBSTITUTION'`);
  await runner.query(await alteration(runner));
  await runner.query('UNLOCK TABLES');
  console.log(`Adopted the table num_info.\n${EFFECTS}`);
}

/**
 * The table may have been loaded over one of ours, whose counters are still cached. This takes
 * another connection, since one that has locked tables can use no others.
 */
async function voidCaches(source: DataSource): Promise<void> {
  const runner = source.createQueryRunner();
  try {
    if (!(await runner.hasTable('change_clock'))) return;
    await runner.startTransaction();
    await runner.query('SELECT 1 FROM change_clock FOR UPDATE');
    await schema.restartLog(runner);
    await runner.commitTransaction();
  } finally {
    await runner.release();
  }
}

async function alteration(runner: QueryRunner): Promise<string> {
  const { driver } = runner.dataSource;
  const drops = (await indexNames(runner)).map((name) => `DROP INDEX ${driver.escape(name)},`);
  const [defaults = ''] = await schema.column(
    runner,
    `SELECT CONCAT('CHARACTER SET ', @@character_set_database, ' COLLATE ', @@collation_database)`,
  );
  return `ALTER TABLE num_info ${drops.join(' ')}
    CHANGE id id BIGINT NOT NULL AUTO_INCREMENT FIRST,
    CHANGE name name VARCHAR(255) CHARACTER SET utf8mb4 NOT NULL DEFAULT '' AFTER id,
    CHANGE info_key info_key VARCHAR(255) ${schema.EXACT_TEXT} NOT NULL AFTER name,
    CHANGE info_num info_num BIGINT NOT NULL DEFAULT 0 AFTER info_key,
    ${schema.EXPIRY_COLUMNS},
    ADD PRIMARY KEY (info_key),
    ADD UNIQUE KEY num_info_id (id),
    ENGINE = InnoDB, ROW_FORMAT = DYNAMIC, DEFAULT ${defaults}, COMMENT = '${schema.OWN_TABLE}',
    AUTO_INCREMENT = ${String(await schema.nextId(runner))}, ALGORITHM = COPY`;
}

const refusal = (reason: string) =>
  new StartError(`The table num_info cannot be adopted: ${reason}. Nothing was changed.`);

async function checkShape(runner: QueryRunner): Promise<void> {
  if (!schema.isMysql(runner)) throw refusal('only a table in MySQL or MariaDB can be');
  const faults = await shapeFaults(runner);
  if (faults.length === 0) faults.push(...(await hiddenFaults(runner)));
  if (faults.length > 0) throw refusal(faults.join('; '));
}

async function checkRows(runner: QueryRunner): Promise<void> {
  const repairs = await encodingRepairs(runner);
  if (repairs.length > 0) {
    console.log(`To keep that text as UTF-8, run:\n${repairs.join('\n')}`);
    throw refusal(
      'the rows listed above hold UTF-8 in a column of another character set. Run the SQL above, or only its ALTER if they are to become what is shown, and run this again',
    );
  }
  let faults = 0;
  for await (const fault of rowFaults(runner)) {
    console.log(fault);
    faults++;
  }
  if (faults > 0) throw refusal('fix or delete the rows listed above, and run this again');
  if (!ID.accepts(Number(await schema.nextId(runner)))) {
    throw refusal(`its AUTO_INCREMENT must be ${ID.expects}`);
  }
}
