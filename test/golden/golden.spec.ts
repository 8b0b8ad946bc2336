import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import {
  connectAny,
  createDatabase,
  describeWith,
  setCounter,
  sql,
  sqliteStack,
  startInstance,
} from '../support/index.js';
import { LOCK, SETTINGS } from './writes.js';

const pathOf = (name: string) => fileURLToPath(new URL(name, import.meta.url));
const formats = readdirSync(pathOf('.')).filter((name) => name.startsWith('format-'));

const restore = {
  async sqlite(format: string) {
    const { DATABASE_URL } = await sqliteStack.create();
    copyFileSync(pathOf(`${format}/sqlite.db`), DATABASE_URL.replace('sqlite:', ''));
    return DATABASE_URL;
  },
  async mariadb(format: string) {
    const url = await createDatabase();
    const dump = readFileSync(pathOf(`${format}/mariadb.sql`), 'utf8');
    await sql(`${url}?multipleStatements=true`, dump);
    return url;
  },
};

describe.each(formats)('what was stored in %s', (format) => {
  async function opensWhole(engine: keyof typeof restore) {
    const golden = JSON.parse(readFileSync(pathOf(`${format}/${engine}.json`), 'utf8'));
    const DATABASE_URL = await restore[engine](format);
    const query = await connectAny(DATABASE_URL);
    // As if it had been recorded just now.
    for (const table of ['idempotency_record', 'lock_grant']) {
      await query(
        `UPDATE ${table} SET expires_at = expires_at + ${Date.now() - golden.recordedAt}`,
      );
    }
    const instance = await startInstance({ DATABASE_URL, ...SETTINGS });
    const { http } = instance;

    for (const { method, path, body, headers, status, text } of golden.writes) {
      const reply = await http.request(method, path, body, headers);
      const key = headers['idempotency-key'];
      expect([key, reply.status, reply.text]).toEqual([key, status, text]);
      expect([key, reply.headers['idempotent-replayed']]).toEqual([key, 'true']);
    }
    expect((await http.get('/v1/num-infos')).text).toBe(golden.counters);

    const ids = golden.writes.flatMap(({ text }) => text.match(/(?<="id":)\d+/g) ?? []);
    expect((await setCounter(instance, 'new', 1)).body.id).toBeGreaterThan(Math.max(...ids));

    const { token, fence } = golden.grant;
    expect((await http.post(LOCK, { ttl_ms: 1000 })).body.code).toBe('lock_held');
    expect((await http.post(`${LOCK}/release`, { token })).status).toBe(200);
    expect((await http.post(LOCK, { ttl_ms: 1000 })).body.fence).toBeGreaterThan(fence);
  }

  it('opens whole on SQLite, and replays', () => opensWhole('sqlite'));
  describeWith('mariadb')('on MariaDB', () => {
    it('opens whole, and replays', () => opensWhole('mariadb'));
  });
});
