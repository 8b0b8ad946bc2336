import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { databaseUrl } from '../../src/config/index.js';
import { migrate } from '../../src/database/index.js';
import {
  connectAny,
  createDatabase,
  Daemon,
  describeWith,
  increment,
  LOOPBACK,
  MAIN,
  readCounter,
  runCli,
  scratchDirectory,
  setCounter,
  sql,
  stacks,
  startInstance,
  startProxy,
  type Engine,
} from '../support/index.js';

const sqliteUrl = () => `sqlite:${join(scratchDirectory(), 'numinfo.db')}`;
const copy = (from: string, to: string) => runCli(['copy', '--from', from, '--to', to]);
const refusal = (text: string) => ({ code: 1, output: expect.stringContaining(text) });
const engines = stacks.map(({ engine }) => engine).filter((engine) => engine !== 'sqlite');

/** A migrated database with the counters k1 to kN. */
async function seeded(DATABASE_URL: string, count: number) {
  await migrate(databaseUrl(DATABASE_URL));
  const query = await connectAny(DATABASE_URL);
  const rows = Array.from({ length: count }, (_, index) => `('k${index + 1}', ${index})`);
  if (count > 0) await query(`INSERT INTO num_info (info_key, info_num) VALUES ${rows}`);
  return { url: DATABASE_URL, query };
}

async function contentsOf(url: string) {
  const query = await connectAny(url);
  const text = (column: string) => `CAST(${column} AS CHAR) AS ${column}`;
  return [
    await query(
      `SELECT ${text('id')}, name, info_key, ${text('info_num')} FROM num_info ORDER BY 3`,
    ),
    await query(
      `SELECT id, request, outcome, ${text('expires_at')} FROM idempotency_record ORDER BY 1`,
    ),
    await query(`SELECT name, holder, ${text('expires_at')} FROM lock_grant`),
    await query(`SELECT ${text('revision')} FROM change_clock`),
  ].map((rows) => JSON.stringify(rows));
}

describe.each(engines)('numinfo copy with %s', (engine: Engine) => {
  it('is not misled by a table or a trigger that its privileges hide', async () => {
    const source = await seeded(sqliteUrl(), 3);
    const { url, query } = await seeded(await createDatabase(engine), 0);
    const name = new URL(url).pathname.slice(1);
    await query(`CREATE USER ${name}@${LOOPBACK}`);
    await query(`GRANT SELECT ON num_info TO ${name}@${LOOPBACK}`);
    await query('CREATE TRIGGER cap BEFORE INSERT ON num_info FOR EACH ROW SET NEW.info_num = 1');
    expect(await copy(url.replace('root', name), sqliteUrl())).toEqual(refusal('whole database'));
    expect(await copy(source.url, url)).toEqual(refusal('triggers'));
    expect(await query('SELECT id FROM num_info')).toEqual([]);
  });

  it('moves everything there and back', async () => {
    const first = await seeded(sqliteUrl(), 2500);
    const service = await startInstance({ DATABASE_URL: first.url });
    for (const key of ['a', 'A', 'a ', '🎉', `'"\\?`, '007']) {
      await setCounter(service, key, '9223372036854775807');
    }
    await setCounter(service, 'least', '-9223372036854775808');
    const once = { 'idempotency-key': 'once' };
    const answer = await increment(service, 'k1', { by: 5 }, once);
    const { id: deletedId } = (await setCounter(service, 'deleted', 0)).body;
    await service.http.delete(`/v1/num-infos/${deletedId}`);
    const lock = { ttl_ms: 600_000 };
    const { token, fence } = (await service.http.post('/v1/locks/job', lock)).body;
    await service.stop();
    const contents = await contentsOf(first.url);

    const [second, third] = [await createDatabase(engine), sqliteUrl()];
    const copied = {
      code: 0,
      output: expect.stringMatching(
        /^Copying from .*\nCopied counters: 2507, idempotency records: 1, locks: 1, rules: 0, API keys: 0, changes: 0\. The revision is \d+\.\nLater writes.*\n$/,
      ),
    };
    expect(await copy(first.url, second)).toEqual(copied);
    expect(await copy(second, third)).toEqual(copied);

    for (const DATABASE_URL of [second, third]) {
      expect(await contentsOf(DATABASE_URL)).toEqual(contents);
      const moved = await startInstance({ DATABASE_URL });
      const replay = await increment(moved, 'k1', { by: 5 }, once);
      expect([replay.text, replay.headers['idempotent-replayed']]).toEqual([answer.text, 'true']);
      expect((await setCounter(moved, 'new', 0)).body.id).toBe(deletedId + 1);
      expect((await moved.http.post('/v1/locks/job', lock)).status).toBe(409);
      expect((await moved.http.post('/v1/locks/job/release', { token })).status).toBe(200);
      expect((await moved.http.post('/v1/locks/job', lock)).body.fence).toBeGreaterThan(fence);
      await moved.stop();
    }
  });
});

describeWith('mariadb')('numinfo copy, disturbed', () => {
  function startCopy(from: string, to: string) {
    const args = [MAIN, 'copy', '--from', from, '--to', to];
    return new Daemon({ file: process.execPath, args, cwd: scratchDirectory() }).start();
  }

  const refusesToStart = (DATABASE_URL: string) =>
    expect(startInstance({ DATABASE_URL })).rejects.toThrow('copy into this database has not');

  it.each(['MariaDB', 'SQLite'])('is not taken for whole after kill -9, into %s', async (into) => {
    const [server, file] = [await createDatabase(), sqliteUrl()];
    const proxy = await startProxy(server);
    const [from, to] = into === 'SQLite' ? [server, file] : [file, server];
    const proxied = (url: string) => (url === server ? proxy.url : url);
    await seeded(from, 2500);

    // By then some counters, or all, are written to the target.
    const gate = proxy.holdReply(into === 'SQLite' ? /FROM lock_grant ORDER/ : /INTO num_info/);
    const cli = await startCopy(proxied(from), proxied(to));
    await gate.reached;
    await cli.kill();
    gate.release();

    await refusesToStart(to);
    expect(await copy(to, sqliteUrl())).toEqual(refusal('has not finished'));
    expect((await copy(from, to)).code).toBe(0);
    expect(await contentsOf(to)).toEqual(await contentsOf(from));
  });

  it('copies nothing if the source is written to meanwhile', async () => {
    const source = await seeded(sqliteUrl(), 10);
    const to = await createDatabase();
    const proxy = await startProxy(to);
    const gate = proxy.holdReply(/INTO num_info/);
    const cli = await startCopy(source.url, proxy.url);
    await gate.reached;
    await source.query(`UPDATE num_info SET info_num = 99 WHERE info_key = 'k1'`);
    gate.release();

    expect({ code: await cli.exited, output: cli.output }).toEqual(refusal('was written to'));
    expect(await sql(to, 'SELECT id FROM num_info')).toEqual([]);
    await refusesToStart(to);
  });

  it('fails in one line when the connection to the source breaks', async () => {
    const source = await seeded(await createDatabase(), 10);
    const proxy = await startProxy(source.url);
    void proxy.dropReply(/FROM num_info ORDER/);
    expect(await copy(proxy.url, sqliteUrl())).toEqual({
      code: 1,
      output: expect.stringMatching(
        /^Copying from .*\nnuminfo: copy failed, and can be run again: .*\n$/,
      ),
    });
  });

  it('knows one database under two URLs, and keeps a wrong password to itself', async () => {
    const { url } = await seeded(await createDatabase(), 0);
    expect(await copy(url, (await startProxy(url)).url)).toEqual(refusal('the same database'));
    const denied = await copy(url, url.replace('root@', 'root:hunter2@'));
    expect(denied).toEqual(refusal('Cannot open the database (--to): Access denied'));
    expect(denied.output).not.toContain('hunter2');
  });
});

describe('numinfo copy', () => {
  let source: Awaited<ReturnType<typeof seeded>>;

  beforeAll(async () => {
    source = await seeded(sqliteUrl(), 3);
  });

  it('refuses a target that holds counters, and leaves it usable', async () => {
    const target = await seeded(sqliteUrl(), 1);
    const before = await contentsOf(target.url);
    expect(await copy(source.url, target.url)).toEqual(refusal('already holds counters'));
    expect(await contentsOf(target.url)).toEqual(before);
    expect((await runCli(['migrate', '--check'], { DATABASE_URL: target.url })).code).toBe(0);
  });

  it('refuses a source that is absent, not ours, or the target itself', async () => {
    const [absent, other, link, to] = [sqliteUrl(), sqliteUrl(), sqliteUrl(), sqliteUrl()];
    const fileOf = (url: string) => url.replace('sqlite:', '');
    const query = await connectAny(other);
    await query('CREATE TABLE notes (text)');
    symlinkSync(fileOf(source.url), fileOf(link));

    expect(await copy(absent, to)).toEqual(refusal('does not exist'));
    expect(await copy(other, to)).toEqual(refusal('not a NumInfo database'));
    expect(await copy(source.url, link)).toEqual(refusal('the same database'));
    expect(await copy('numinfo.db', to)).toEqual(refusal('--from must be sqlite:path or'));
    expect([absent, to].map(fileOf).filter(existsSync)).toEqual([]);
  });

  it("names modules' tables, and voids the cache of an instance on the target", async () => {
    await source.query('CREATE TABLE article (id)');
    const DATABASE_URL = sqliteUrl();
    const service = await startInstance({ DATABASE_URL });
    for (const key of ['w', 'x', 'y', 'z']) await setCounter(service, key, 0);
    for (const id of [1, 2, 3, 4]) await service.http.delete(`/v1/num-infos/${id}`);
    expect((await readCounter(service, 'k2')).status).toBe(404);

    const { output } = await copy(source.url, DATABASE_URL);
    expect(output).toMatch(/NOT copied.*: article\.\n/);
    // The target was further along than the source, and neither its ids nor its fences go back.
    expect(output).toContain('The revision is 8.');
    expect((await readCounter(service, 'k2')).body.info_num).toBe(1);
    expect((await setCounter(service, 'new', 0)).body.id).toBe(5);
  });
});
