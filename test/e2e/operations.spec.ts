import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import {
  COMMIT,
  createDatabase,
  describeWith,
  eventually,
  HttpClient,
  increment,
  isListening,
  keyPath,
  metricsOf,
  readCounter,
  setCounter,
  sql,
  startInstance,
  startMysql,
  startPeers,
  startProxy,
  startRedis,
  statusOf,
  warm,
} from '../support/index.js';

const linesOf = ({ output }) =>
  output
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const bearer = (secret) => ({ authorization: `Bearer ${secret}` });

describeWith('mariadb', 'redis')('a pair of instances', () => {
  let env, a, b, toDatabase;

  beforeAll(async () => {
    env = { DATABASE_URL: await createDatabase(), REDIS_URL: (await startRedis()).url };
    toDatabase = await startProxy(env.DATABASE_URL);
    [a, b] = await startPeers({ ...env, DATABASE_URL: toDatabase.url }, env);
  });

  it('counts each read once under the level that answered, and writes by the batch', async () => {
    await Promise.all([1, 2, 3].map(() => increment(a, 'counted', { create: true })));
    const seen = { memory: 0, redis: 0, database: 0 };
    for (const key of ['counted', 'counted', 'counted']) seen[(await readCounter(b, key)).level]++;
    await b.http.get('/v1/no-such-route');

    const reader = await metricsOf(b);
    for (const [level, count] of Object.entries(seen)) {
      expect(reader[`numinfo_reads_total{level="${level}"}`]).toBe(count);
    }
    expect(reader['numinfo_loads_total{source="database"}']).toBe(1);
    expect(reader['numinfo_problems_total{code="not_found"}']).toBe(1);
    expect(Object.keys(reader).join()).not.toMatch(/counted|no-such-route/);
    const writer = await metricsOf(a);
    expect(writer.numinfo_commit_batch_size_sum).toBe(3);
    const commits = writer.numinfo_commit_batch_size_count;
    expect(writer.numinfo_commit_duration_seconds_count).toBe(commits);
    expect(writer.numinfo_acknowledgement_duration_seconds_count).toBe(commits);
  });

  it.each([
    'deploy/monitoring/alerts.yml',
    'deploy/monitoring/dashboard.json',
    'docs/operations.md',
  ])('exports every metric that %s names', async (file) => {
    const { text } = await a.http.get('/metrics');
    const exported = [...text.matchAll(/^(?:# TYPE )?(\w+)/gm)].map(([, name]) => name);
    const named = readFileSync(file, 'utf8').match(/\b(numinfo|process|nodejs)_\w+/g);
    expect(named.length).toBeGreaterThan(5);
    expect(named.filter((name) => !exported.includes(name))).toEqual([]);
  });

  it('logs why a write failed under its request id, without its values', async () => {
    await sql(env.DATABASE_URL, 'ALTER TABLE num_info ADD CONSTRAINT small CHECK (info_num < 99)');
    const body = { info_key: 'private-key', name: 'private-name', info_num: 100 };
    const reply = await a.http.post('/v1/num-infos', body, { 'x-request-id': 'trace-1' });
    await sql(env.DATABASE_URL, 'ALTER TABLE num_info DROP CONSTRAINT small');

    expect(reply.headers['x-request-id']).toBe('trace-1');
    expect(reply.body).toMatchObject({ code: 'not_applied', request_id: 'trace-1' });
    await eventually(() => a.output.includes('trace-1'));
    const line = linesOf(a).find(({ request_id }) => request_id === 'trace-1');
    expect(line).toMatchObject({ level: 'warn', method: 'POST', path: '/v1/num-infos' });
    expect(line.causes.join()).toContain('small');
    expect(a.output).not.toContain('private-');
  });

  it('logs the cause of a 500, and keeps it from the caller', async () => {
    await sql(env.DATABASE_URL, 'RENAME TABLE num_info TO away');
    const reply = await readCounter(a, 'unread');
    await sql(env.DATABASE_URL, 'RENAME TABLE away TO num_info');

    expect(reply.status).toBe(500);
    expect(reply.text).not.toContain('exist');
    await eventually(() => a.output.includes(reply.body.request_id));
    const line = linesOf(a).find(({ request_id }) => request_id === reply.body.request_id);
    expect(line).toMatchObject({ level: 'error', msg: expect.stringContaining("doesn't exist") });
    expect(line.stack.length).toBeGreaterThan(0);
  });

  it('stays live, goes unready and logs little while the database is down', async () => {
    const before = linesOf(a).length;
    toDatabase.cut();
    await eventually(async () => (await readCounter(a, 'cold')).status === 503);
    for (let n = 0; n < 300; n++) await readCounter(a, `cold:${n}`);
    expect((await a.http.get('/health/ready')).status).toBe(503);
    expect((await a.http.get('/health/live')).status).toBe(200);
    expect((await metricsOf(a)).numinfo_database_up).toBe(0);
    toDatabase.restore();

    await eventually(() => a.output.includes('The database is back'));
    expect((await a.http.get('/health/ready')).status).toBe(200);
    expect(linesOf(a).length - before).toBeLessThan(40);
  });

  it('finishes a write in flight at SIGTERM, ends streams, leaves and exits 0', async () => {
    await setCounter(a, 'last', 0);
    const stream = await a.http.open('GET', '/v1/num-infos/watch?key=last');
    const gate = toDatabase.holdReply(COMMIT);
    const write = increment(a, 'last');
    await gate.reached;
    const exited = a.stop();
    await eventually(async () => !(await isListening(a.port)));
    gate.release();

    expect(await write).toMatchObject({ status: 200, headers: { connection: 'close' } });
    expect(await text(stream)).toContain('"info_key":"last"');
    expect(await exited).toBe(0);
    expect(linesOf(a).at(-1).msg).toBe('Stopped');
    await eventually(async () => (await statusOf(b)).members === 1);
  });

  it('answers all that busy keep-alive clients send while it stops', async () => {
    await warm(b, 'last');
    let [answered, added] = [0, 1];
    const client = async (_, index) => {
      const http = new HttpClient(b.url, { connections: 1 });
      for (let open = true; open; answered++) {
        const reply = await (index % 2 ? increment : readCounter)({ http }, 'last');
        expect(reply.status).toBe(200);
        added += index % 2;
        open = reply.headers.connection !== 'close';
      }
    };
    const clients = Promise.all(Array.from({ length: 32 }, client));
    await Promise.race([clients, eventually(() => answered > 500 && added > 50)]);
    expect(await b.stop()).toBe(0);
    await clients;

    const rows = await sql(
      env.DATABASE_URL,
      "SELECT info_num FROM num_info WHERE info_key = 'last'",
    );
    expect(rows).toEqual([{ info_num: String(added) }]);
    expect(await sql(env.DATABASE_URL, 'SELECT * FROM change_member')).toEqual([]);
  });
});

describeWith('mariadb', 'redis')('an instance with its own servers', () => {
  it('warns of unsynced commits, is ready without Redis, and exits 0 with both frozen', async () => {
    const mysql = await startMysql('mariadb', ['--innodb-flush-log-at-trx-commit=2']);
    const redis = await startRedis();
    const env = { DATABASE_URL: await mysql.createDatabase(), REDIS_URL: redis.url };
    const [instance] = await startPeers(env);
    expect(instance.output).toMatch(/Ran the migration.*innodb_flush_log_at_trx_commit is not 1/s);
    expect(instance.output).not.toContain('Mapped');

    redis.freeze();
    await eventually(async () => (await metricsOf(instance)).numinfo_redis_up === 0);
    expect((await instance.http.get('/health/ready')).status).toBe(200);
    mysql.freeze();
    expect(await instance.stop()).toBe(0);
  });
});

describe('an instance with keys and a shutdown delay', () => {
  let instance;

  beforeAll(async () => {
    const API_KEYS = 'read:reader-secret,write:writer-secret';
    instance = await startInstance({ API_KEYS, SHUTDOWN_DELAY_SECONDS: '300', LOG_LEVEL: 'debug' });
  });

  it('gives metrics only to a key', async () => {
    expect((await instance.http.get('/metrics')).status).toBe(401);
    expect(await instance.http.get('/metrics', bearer('reader-secret'))).toMatchObject({
      status: 200,
      headers: { 'content-type': expect.stringContaining('version=0.0.4') },
    });
    expect(instance.output).toContain('Mapped');
    expect(instance.output).not.toContain('-secret');
  });

  it.each([
    [431, 'headers_too_large', `/v1/num-infos?prefix=${'a'.repeat(17_000)}`, {}],
    [400, 'invalid_request', '/v1/num-infos', { 'content-length': 'many' }],
  ])(
    'answers %i %s to what is not parsed, and says that it closes',
    async (status, code, path, headers) => {
      expect(await instance.http.get(path, headers)).toMatchObject({
        status,
        headers: { connection: 'close' },
        body: { status, code },
      });
    },
  );

  it('goes unready at SIGTERM and serves on through the delay, despite a second signal', async () => {
    void instance.stop();
    await eventually(async () => (await instance.http.get('/health/ready')).status === 503);
    void instance.stop();
    const newcomer = new HttpClient(instance.url, { headers: bearer('writer-secret') });
    expect((await newcomer.put(keyPath('late'), { info_num: 1 })).status).toBe(201);
  });
});
