import type { QueryRunner } from 'typeorm';
import { column, errnoOf, select } from '../sql.js';

/** MariaDB's and MySQL's errors for changing the engine of a table in a foreign key. */
const IN_FOREIGN_KEY = [1217, 3776];

const GRANT = /^(GRANT|REVOKE) (.+?) ON (?:\*|`((?:[^`]|``)+)`)\.(\*|`num_info`) (?:TO|FROM) /;

/** What the user's privileges may keep out of information_schema. */
export async function hiddenFaults(runner: QueryRunner): Promise<string[]> {
  const faults = [];
  if (!(await seesTriggers(runner))) {
    faults.push(
      'it may have a trigger, which MySQL shows only to a user with the TRIGGER privilege. Run GRANT TRIGGER ON num_info TO this user, for as long as the adoption takes',
    );
  }
  if (await isInForeignKey(runner)) {
    faults.push('a table that this user cannot see has a foreign key to it');
  }
  return faults;
}

/** Unlike information_schema, SHOW GRANTS includes what the user has through roles. */
async function seesTriggers(runner: QueryRunner): Promise<boolean> {
  // MariaDB lists them to any user who may change the table.
  if ((await column(runner, 'SELECT VERSION()')).join().includes('MariaDB')) return true;
  const held = { server: false, revoked: false, table: false, databases: [] as boolean[] };
  for (const line of await column(runner, 'SHOW GRANTS')) {
    const [, verb, privileges = '', pattern, table] = GRANT.exec(line) ?? [];
    if (!verb || (pattern && !(await isThisDatabase(runner, pattern)))) continue;
    const named = privileges.split(', ').some((each) => /^(TRIGGER|ALL PRIVILEGES)$/.test(each));
    if (verb === 'REVOKE') held.revoked ||= named;
    else if (!pattern) held.server ||= named;
    else if (table === '*') held.databases.push(named);
    else held.table ||= named;
  }
  // Of several patterns that match the database, MySQL goes by only one.
  const onDatabase = held.databases.length > 0 && held.databases.every(Boolean);
  return held.table || onDatabase || (held.server && !held.revoked);
}

async function isThisDatabase(runner: QueryRunner, pattern: string): Promise<boolean> {
  const rows = await select(runner, 'SELECT 1 FROM DUAL WHERE DATABASE() LIKE ?', [
    pattern.replaceAll('``', '`'),
  ]);
  return rows.length > 0;
}

/** The statement always fails, since a copy needs a lock. But foreign keys are checked first. */
function isInForeignKey(runner: QueryRunner): Promise<boolean> {
  return runner.query('ALTER TABLE num_info ENGINE = MEMORY, ALGORITHM = COPY, LOCK = NONE').then(
    () => false,
    (error: unknown) => IN_FOREIGN_KEY.includes(errnoOf(error)),
  );
}
