import type { Database as SqliteHandle } from 'better-sqlite3';
import type { PoolConnection } from 'mysql2';
import type { QueryRunner } from 'typeorm';
import {
  byEngine,
  discard,
  messageOf,
  randomId,
  StartError,
  type Integer,
  type SqlValue,
} from '#cache';

// What migrations and commands ask of a database, on either engine.

const ER_TABLEACCESS_DENIED = 1142;

export const isMysql = (runner: QueryRunner) => byEngine(runner, { mysql: true, sqlite: false });

export const select = <Row>(runner: QueryRunner, statement: string, values?: unknown[]) =>
  runner.query(statement, values) as Promise<Row[]>;

export const errnoOf = (error: unknown) => (error as { errno?: number }).errno ?? 0;

/** The first column of each row. */
export async function column(runner: QueryRunner, statement: string): Promise<string[]> {
  const rows = await select<object>(runner, statement);
  return rows.map((row) => String(Object.values(row)[0]));
}

export async function integer(runner: QueryRunner, statement: string): Promise<number> {
  const [value = 0] = await column(runner, statement);
  return Number(value);
}

/** Rows as arrays, read as they are consumed. The connection can do nothing else meanwhile. */
export async function* streamRows<Row extends unknown[]>(
  runner: QueryRunner,
  statement: string,
  values: SqlValue[] = [],
): AsyncGenerator<Row> {
  if (!isMysql(runner)) {
    const handle = (await runner.connect()) as SqliteHandle;
    yield* handle
      .prepare<SqlValue[], Row>(statement)
      .raw()
      .iterate(...values);
    return;
  }
  // The service's sessions give up on a reader after seconds, and this one may have to wait.
  await runner.query('SET net_write_timeout = 3600');
  const connection = (await runner.connect()) as PoolConnection;
  const rows = connection.query({ sql: statement, values, rowsAsArray: true }).stream();
  // mysql2 reports a lost connection only here, and would leave the stream waiting.
  const fail = (error: Error) => rows.destroy(error);
  connection.once('error', fail);
  try {
    yield* rows;
  } finally {
    // Or the connection would first read all the rows that are left.
    if (!rows.readableEnded) discard(connection);
    else connection.off('error', fail);
  }
}

/** The number that the table's next row would get. It is above those of deleted rows too. */
export async function nextId(runner: QueryRunner, table = 'num_info'): Promise<bigint> {
  if (isMysql(runner)) {
    // MySQL's information_schema would give a value that it has cached.
    const [shown] = await select<Record<string, string>>(runner, `SHOW CREATE TABLE ${table}`);
    return BigInt(/^\) .*?AUTO_INCREMENT=(\d+)/m.exec(shown?.['Create Table'] ?? '')?.[1] ?? 1);
  }
  const [mark] = await select<{ seq: Integer }>(
    runner,
    `SELECT seq FROM sqlite_sequence WHERE name = '${table}'`,
  );
  return BigInt(mark?.seq ?? 0) + 1n;
}

export async function setNextId(runner: QueryRunner, table: string, id: bigint): Promise<void> {
  const statements = byEngine(runner, {
    mysql: [`ALTER TABLE ${table} AUTO_INCREMENT = ${String(id)}`],
    sqlite: [
      `DELETE FROM sqlite_sequence WHERE name = '${table}'`,
      `INSERT INTO sqlite_sequence VALUES ('${table}', ${String(id - 1n)})`,
    ],
  });
  for (const statement of statements) await runner.query(statement);
}

export const tableNames = (runner: QueryRunner) =>
  column(
    runner,
    byEngine(runner, {
      mysql: 'SHOW TABLES',
      sqlite: `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'`,
    }),
  );

/** Only a user who may read every table is told that one does not exist. */
export const mayHideTables = async (runner: QueryRunner) =>
  (await runner.query('SELECT 1 FROM numinfo_no_such_table').catch(errnoOf)) ===
  ER_TABLEACCESS_DENIED;

/** Tells databases apart, however their URLs are spelled. */
export async function identityOf(runner: QueryRunner): Promise<string> {
  const name = byEngine(runner, { mysql: 'CONCAT(deployment, DATABASE())', sqlite: 'deployment' });
  return (await column(runner, `SELECT ${name} FROM change_clock`)).join();
}

/** Voids all that was cached from this database. Call it in a transaction that holds the clock. */
export async function restartLog(runner: QueryRunner): Promise<void> {
  await runner.query('DELETE FROM change_log');
  await runner.query(`INSERT INTO change_log SELECT revision, ?, '' FROM change_clock`, [
    randomId(),
  ]);
}

/** A driver's error carries its statement and values, so only its message is shown. */
export const failure = (command: string) => (error: unknown) => {
  if (error instanceof StartError) throw error;
  throw new StartError(`${command} failed, and can be run again: ${messageOf(error)}`);
};
