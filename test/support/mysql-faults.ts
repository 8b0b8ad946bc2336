import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { connectAny } from './any-sql.js';
import { scratchDirectory } from './cleanup.js';
import { runOrThrow } from './daemon.js';
import { connectSql, databaseOf, sql, startMysql, type Engine, type MysqlServer } from './mysql.js';
import { pathOf } from './programs.js';

/** Builds the C file of this name beside this one, and gives the library for LD_PRELOAD. */
export async function compileShim(name: string): Promise<string> {
  const library = join(scratchDirectory(), `${name}.so`);
  const source = fileURLToPath(new URL(`${name}.c`, import.meta.url));
  await runOrThrow({ file: pathOf('cc'), args: ['-shared', '-fPIC', '-o', library, source] });
  return library;
}

/** A server whose redo log hangs on demand, as on a disk that has stopped answering. */
export async function startHangableMysql(engine?: Engine) {
  const [LD_PRELOAD, HANG_REDO] = [
    await compileShim('hang-redo'),
    join(scratchDirectory(), 'hang'),
  ];
  // InnoDB commits new statistics while it bars the opening of tables, so a hang could stop reads too.
  const args = ['--innodb-stats-auto-recalc=0'];
  const server = await startMysql(engine, args, { LD_PRELOAD, HANG_REDO });
  return Object.assign(server, {
    hangRedo: () => writeFileSync(HANG_REDO, ''),
    /** Loses all that was committed since `hangRedo`. */
    async crashAndRecover() {
      await server.kill();
      rmSync(HANG_REDO, { force: true });
      await server.start();
    },
  });
}

export type HangableMysql = Awaited<ReturnType<typeof startHangableMysql>>;

/** One snapshot of a database, which can be loaded under the same name on any server. */
export async function backUp(url: string) {
  const source = await connectSql(url);
  await source.query('START TRANSACTION WITH CONSISTENT SNAPSHOT');
  const rowsOf = async (text: string) =>
    (await source.query({ sql: text, rowsAsArray: true }))[0] as string[][];
  const statements: string[] = [];
  for (const [table] of await rowsOf('SHOW TABLES')) {
    const create = String((await rowsOf(`SHOW CREATE TABLE ${table}`))[0]?.[1]);
    const rows = await rowsOf(`SELECT * FROM ${table}`);
    statements.push(`DROP TABLE IF EXISTS ${table}`, create);
    while (rows.length > 0) {
      statements.push(source.format(`INSERT INTO ${table} VALUES ?`, [rows.splice(0, 10_000)]));
    }
  }
  source.destroy();

  return {
    /** Gives the URL of the database there. */
    async loadOn(server: Pick<MysqlServer, 'url'>): Promise<string> {
      await sql(server.url, `CREATE DATABASE IF NOT EXISTS ${databaseOf(url)}`);
      const target = await connectSql(`${server.url}/${databaseOf(url)}`);
      for (const statement of statements) await target.query(statement);
      target.destroy();
      return `${server.url}/${databaseOf(url)}`;
    },
  };
}

/** Adds the counters `<prefix>0` and so on, with scattered values, straight to the table. */
export async function seedCounters(url: string, prefix: string, count: number): Promise<void> {
  const query = await connectAny(url);
  const key = url.startsWith('sqlite:') ? `'${prefix}' || n` : `CONCAT('${prefix}', n)`;
  await query(`INSERT INTO num_info (info_key, info_num)
    WITH RECURSIVE digits (d) AS (SELECT 0 UNION ALL SELECT d + 1 FROM digits WHERE d < 999)
    SELECT ${key} AS info_key, n * 7919 % 1000003
    FROM (SELECT high.d * 1000 + low.d AS n FROM digits high, digits low WHERE high.d * 1000 < ${count}) numbers
    WHERE n < ${count} ORDER BY info_key`);
}
