import type { QueryRunner } from 'typeorm';
import { triggerVisibility } from '#cache';
import { column, errnoOf, select } from '../../database/index.js';

const INTEGERS = ['tinyint', 'smallint', 'mediumint', 'int', 'bigint'];
const TYPES = new Map([
  ['id', INTEGERS],
  ['name', ['varchar']],
  ['info_key', ['varchar']],
  ['info_num', INTEGERS],
]);

export const THIS_TABLE = `table_schema = DATABASE() AND table_name = 'num_info'`;

const ATTACHMENTS = [
  `SELECT CONCAT('it is a ', LOWER(table_type), ', not a plain table') FROM information_schema.tables
   WHERE ${THIS_TABLE} AND table_type <> 'BASE TABLE'`,
  `SELECT 'it is partitioned' FROM information_schema.tables
   WHERE ${THIS_TABLE} AND create_options LIKE '%partitioned%'`,
  `SELECT CONCAT('it has the constraint ', constraint_name) FROM information_schema.table_constraints
   WHERE ${THIS_TABLE} AND constraint_type IN ('FOREIGN KEY', 'CHECK')`,
  `SELECT CONCAT('the table ', table_name, ' has a foreign key to it')
   FROM information_schema.referential_constraints
   WHERE unique_constraint_schema = DATABASE() AND referenced_table_name = 'num_info'`,
  `SELECT CONCAT('it has the trigger ', trigger_name) FROM information_schema.triggers
   WHERE event_object_schema = DATABASE() AND event_object_table = 'num_info'`,
];

/** Each way in which `num_info` is more, or less, than four plain columns. */
export async function shapeFaults(runner: QueryRunner): Promise<string[]> {
  const columns = await select<{ name: string; type: string; formula: string | null }>(
    runner,
    `SELECT LOWER(column_name) AS name, data_type AS type, generation_expression AS formula
     FROM information_schema.columns WHERE ${THIS_TABLE} ORDER BY ordinal_position`,
  );
  const faults = [...TYPES.keys()]
    .filter((name) => !columns.some((each) => each.name === name))
    .map((name) => `it lacks the column ${name}`);
  for (const { name, type, formula } of columns) {
    const types = TYPES.get(name);
    if (!types) faults.push(`it has the extra column ${name}`);
    else if (!types.includes(type)) faults.push(`its column ${name} is of type ${type}`);
    else if (formula) faults.push(`its column ${name} is generated`);
  }
  for (const query of ATTACHMENTS) faults.push(...(await column(runner, query)));
  return faults;
}

export const indexNames = (runner: QueryRunner) =>
  column(
    runner,
    `SELECT DISTINCT index_name FROM information_schema.statistics WHERE ${THIS_TABLE}`,
  );

/** MariaDB's and MySQL's errors for changing the engine of a table in a foreign key. */
const IN_FOREIGN_KEY = [1217, 3776];

/** What the user's privileges may keep out of information_schema. */
export async function hiddenFaults(runner: QueryRunner): Promise<string[]> {
  const faults = [];
  const seesTriggersOf = await triggerVisibility(({ text, values }) =>
    select(runner, text, values),
  );
  if (!seesTriggersOf('num_info')) {
    faults.push(
      'it may have a trigger, which MySQL shows only to a user with the TRIGGER privilege. Run GRANT TRIGGER ON num_info TO this user, for as long as the adoption takes',
    );
  }
  if (await isInForeignKey(runner)) {
    faults.push('a table that this user cannot see has a foreign key to it');
  }
  return faults;
}

/** The statement always fails, since a copy needs a lock. But foreign keys are checked first. */
function isInForeignKey(runner: QueryRunner): Promise<boolean> {
  return runner.query('ALTER TABLE num_info ENGINE = MEMORY, ALGORITHM = COPY, LOCK = NONE').then(
    () => false,
    (error: unknown) => IN_FOREIGN_KEY.includes(errnoOf(error)),
  );
}
