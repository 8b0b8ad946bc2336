import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startGrpcInstance } from '../support/grpc.js';
import {
  connectAny,
  describeWith,
  eventually,
  HttpClient,
  increment,
  keyPath,
  mariadbStack,
  metricsOf,
  readCounter,
  scratchDirectory,
  seedCounters,
  setCounter,
  stacks,
  startInstance,
  startPeers,
  startProxy,
  untilLeased,
} from '../support/index.js';

const NO_BOARDS = { BOARD_MEMORY_MB: '0' };

const transact = ({ http }, ...keys) =>
  http.post('/v1/num-infos/transactions', {
    operations: keys.map((info_key) => ({ op: 'increment', info_key, create: true })),
  });
const queued = (instance, depth) =>
  eventually(async () => (await metricsOf(instance)).numinfo_write_queue_depth === depth);

describe.each(stacks)('on $name', (stack) => {
  let env, a, query;

  beforeAll(async () => {
    env = await stack.create();
    [a] = await startPeers({ ...env, ...NO_BOARDS, IDEMPOTENCY_TTL_SECONDS: '3600' });
    query = await connectAny(env.DATABASE_URL);
    await seedCounters(env.DATABASE_URL, 'p:', 12_000);
  });
  afterAll(() => a.kill());

  it('answers a long scan as it does a short one', async () => {
    const values = Array.from({ length: 12_000 }, (_, n) => (n * 7919) % 1_000_003);
    await setCounter(a, 'p:top', '9223372036854775807');
    const [sum, rank, top] = await Promise.all(
      ['/sum?', '/key/p:5/rank?around=1&', '?sort=-info_num&limit=1&'].map((path) =>
        a.http.get(`/v1/num-infos${path}prefix=p:&int64=string`),
      ),
    );
    expect(sum.body.sum).toBe(String(BigInt(values.reduce((x, y) => x + y)) + 2n ** 63n - 1n));
    expect(rank.body.rank).toBe(values.filter((value) => value > values[5]).length + 2);
    expect(top.body.items[0].info_num).toBe('9223372036854775807');
  });

  it('keeps an idempotency record by the clock of the database', async () => {
    const ahead = join(scratchDirectory(), 'ahead.cjs');
    writeFileSync(ahead, 'const { now } = Date; Date.now = () => now() + 25 * 3_600_000;');
    const keyed = { 'idempotency-key': 'skewed' };
    await increment(a, 'skewed', { create: true }, keyed);
    const b = await startInstance(env, { nodeArgs: ['--require', ahead] });
    expect((await increment(b, 'skewed', { create: true }, keyed)).body.info_num).toBe(1);
    await b.stop();
  });

  it('gives a repeated lock request its first answer', async () => {
    const send = (path, body, key = 'job-7') =>
      a.http.post(`/v1/locks/${path}`, body, { 'idempotency-key': key });
    const twice = async (path, body) => {
      const [first, second] = [await send(path, body), await send(path, body)];
      expect([second.status, second.text]).toEqual([first.status, first.text]);
      expect(second.headers['idempotent-replayed']).toBe('true');
      return first.body;
    };
    const { token } = await twice('job', { ttl_ms: 60_000, wait_ms: 100 });
    expect((await send('job', { ttl_ms: 60_000 }, 'job-8')).body.code).toBe('lock_held');
    expect((await send('other', { ttl_ms: 60_000 })).body.code).toBe('idempotency_mismatch');
    await twice('job/extend', { token, ttl_ms: 60_000 });
    await twice('job/release', { token });
    expect((await send('job', { ttl_ms: 60_000 }, 'job-8')).status).toBe(201);
  });

  if (stack.engine === 'sqlite') {
    it('reads while another program holds the write lock, and writes once it is free', async () => {
      await setCounter(a, 'held', 1);
      await query('BEGIN IMMEDIATE');
      const write = increment(a, 'held');
      await queued(a, 1);
      expect((await readCounter(a, 'held')).body.info_num).toBe(1);
      expect((await a.http.get('/health/ready')).status).toBe(200);
      await query('ROLLBACK');
      expect((await write).body.info_num).toBe(2);
    });
  } else {
    it.each([
      ['a row', "SELECT 1 FROM num_info WHERE info_key = 'stock' FOR UPDATE", 'stock'],
      ['a new key', "INSERT INTO num_info (info_key) VALUES ('stock:new')", 'stock:new'],
    ])('holds up only the writes that name %s which is locked', async (_, statement, key) => {
      await transact(a, 'stock', 'buyer:1', 'buyer:2', 'other');
      await query('BEGIN');
      await query(statement);
      const waiting = [transact(a, 'buyer:1', key), transact(a, 'buyer:2', key)];
      await queued(a, 4);
      for (const each of ['other', 'buyer:1', 'other']) {
        expect((await increment(a, each)).status).toBe(200);
      }
      await query('ROLLBACK');
      expect((await Promise.all(waiting)).map(({ status }) => status)).toEqual([200, 200]);
    });

    it('holds up only the lock whose row is locked', async () => {
      const acquire = (name) => a.http.post(`/v1/locks/${name}`, { ttl_ms: 1 });
      await acquire('stuck');
      await query('BEGIN');
      await query("SELECT 1 FROM lock_grant WHERE name = 'stuck' FOR UPDATE");
      const waiting = acquire('stuck');
      for (const name of ['free:1', 'free:2']) expect((await acquire(name)).status).toBe(201);
      await query('ROLLBACK');
      expect((await waiting).status).toBe(201);
    });
  }

  it('reports a chore that fails', async () => {
    await query('ALTER TABLE idempotency_record RENAME TO hidden');
    const failures = 'numinfo_chore_failures_total{chore="idempotency pruning"}';
    await eventually(async () => (await metricsOf(a))[failures] > 0);
    expect(a.output).toMatch(/"warn".*idempotency_record.*idempotency pruning/);
  });
});

describeWith('mariadb', 'redis')('with a slow or lost database', () => {
  let env, wire, a;

  beforeAll(async () => {
    env = await mariadbStack.create();
    wire = await startProxy(env.DATABASE_URL);
    a = await startGrpcInstance({
      ...env,
      ...NO_BOARDS,
      DATABASE_URL: wire.url,
      LOG_LEVEL: 'silent',
    });
    await seedCounters(env.DATABASE_URL, 'p:', 12_000);
  });
  afterEach(() => {
    wire.restore();
    return untilLeased(a);
  });

  it('serves other misses during long scans, and ends those whose callers have left', async () => {
    const scan = wire.holdRequest(/my_num/);
    const http = new HttpClient(a.url);
    for (let n = 0; n < 20; n++) http.get(`${keyPath(`p:${n}`)}/rank?prefix=p:`).catch(() => {});
    await scan.reached;
    expect((await readCounter(a, 'p:7')).status).toBe(200);
    expect((await a.http.get('/v1/num-infos/sum?prefix=p:11')).body.count).toBe(1111);

    const kill = wire.holdRequest(/KILL QUERY/);
    http.close();
    await kill.reached;
    wire.restore();
    await eventually(async () => (await metricsOf(a))['numinfo_shed_total{limit="scans"}'] === 19);
  });

  it('refuses the lookups that their lane cannot hold, over REST and gRPC', async () => {
    const keys = (list) => ({ key: Array.from({ length: 1000 }, (_, n) => `many:${list}:${n}`) });
    wire.holdReply(/many:/);
    const http = new HttpClient(a.url, { connections: Infinity });
    const lookups = Array.from({ length: 60 }, (_, list) =>
      http.post('/v1/num-infos/lookup', keys(list)),
    );
    const overGrpc = lookups.map((_, list) => a.grpc.call('Lookup', keys(`g${list}`)));
    const replies = await Promise.all(lookups);
    const isFull = expect.stringContaining('Too many lookups');
    expect(replies.map(({ status, body }) => [status, body.detail])).toContainEqual([503, isFull]);
    expect((await Promise.all(overGrpc)).map(({ message }) => message)).toContainEqual(isFull);
  });

  it('prints nothing of a read that times out', async () => {
    wire.holdReply(/secret-key/);
    expect((await readCounter(a, 'secret-key')).status).toBe(503);
    expect(a.output).toBe('');
  });

  it('ends its watches once it is cut off', async () => {
    const events = await a.http.open('GET', '/v1/num-infos/watch?key=p:1');
    const calls = a.grpc.stream('Watch', { key: ['p:1'] });
    await calls.next();
    wire.cut();
    await once(events.resume(), 'end');
    await expect(calls.next()).rejects.toThrow('UNAVAILABLE');
  });
});
