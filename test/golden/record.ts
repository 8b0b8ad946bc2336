/**
 * Records what a release stores, as the golden data of a new format. Those that exist never change.
 *
 *     npx tsx test/golden/record.ts <format> <the release's dist/src/main.js>
 */
import Database from 'better-sqlite3';
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { cleanUp, createDatabase, sqliteStack, startInstance } from '../support/index.js';
import { LOCK, SETTINGS, WRITES } from './writes.js';

const [format, entry] = process.argv.slice(2);
const directory = join(import.meta.dirname, `format-${format}`);

async function record(name: string, DATABASE_URL: string): Promise<void> {
  const instance = await startInstance({ DATABASE_URL, ...SETTINGS }, { entry: resolve(entry) });
  const { http } = instance;
  const recordedAt = Date.now();
  const writes = [];
  for (const [key, { method, path, body, headers }] of Object.entries(WRITES)) {
    const request = { method, path, body, headers: { ...headers, 'idempotency-key': key } };
    const { status, text } = await http.request(method, path, body, request.headers);
    writes.push({ ...request, status, text });
  }
  const grant = (await http.post(LOCK, { ttl_ms: 3_600_000 })).body;
  const counters = (await http.get('/v1/num-infos')).text;
  await instance.stop();
  const answers = JSON.stringify({ recordedAt, counters, grant, writes }, null, 2);
  writeFileSync(join(directory, `${name}.json`), `${answers}\n`);
}

try {
  mkdirSync(directory);
  const { DATABASE_URL } = await sqliteStack.create();
  await record('sqlite', DATABASE_URL);
  await new Database(DATABASE_URL.replace('sqlite:', '')).backup(join(directory, 'sqlite.db'));

  const url = new URL(await createDatabase());
  await record('mariadb', url.href);
  const options = `--no-defaults -h ${url.hostname} -P ${url.port} -u root --skip-comments`;
  const dump = execFileSync('mariadb-dump', [...options.split(' '), url.pathname.slice(1)]);
  writeFileSync(join(directory, 'mariadb.sql'), dump);
} finally {
  await cleanUp();
}
