import {
  concurrently,
  describeWith,
  eventually,
  HttpClient,
  keyPath,
  sqliteStack,
  startInstance,
  startProxy,
  startRedis,
  type Instance,
  type RedisServer,
  type Reply,
  type TcpProxy,
} from '../../support/index.js';
import { acquire, add, batch, consume, MINUTE, problem, release, tallyPath } from './routes.js';

const statusesOf = (replies: Reply[]) => replies.map(({ status }) => status);
const bearer = (secret: string) => ({ authorization: `Bearer ${secret}` });
const from = (address: string) => ({ 'x-forwarded-for': address });

describeWith('redis')('two instances on one Redis', () => {
  let redis: RedisServer;
  let proxy: TcpProxy;
  let a: HttpClient;
  let b: HttpClient;

  beforeAll(async () => {
    const env = await sqliteStack.create();
    redis = await startRedis();
    proxy = await startProxy(redis.url);
    const start = async (REDIS_URL: string) => {
      const { url } = await startInstance({ ...env, REDIS_URL });
      return new HttpClient(url, { connections: 500 });
    };
    [a, b] = await Promise.all([start(proxy.url), start(redis.url)]);
  });

  beforeEach(async () => {
    proxy.restore();
    for (const http of [a, b]) {
      await eventually(async () => (await http.get(tallyPath('none'))).status === 404);
    }
  });

  it('let exactly 5 of 1,000 calls at once pass a limit of 5', async () => {
    const replies = await concurrently(1000, 1000, (index) => consume(index % 2 ? a : b, 'rush'));
    expect(statusesOf(replies).sort()).toEqual([...Array(5).fill(200), ...Array(995).fill(429)]);
    const [key] = (await redis.call('KEYS', '*:rush')) as string[];
    expect(await redis.call('PTTL', key)).toBeGreaterThan(0);
  });

  it('charge a keyed call once, though its answer or Redis is lost', async () => {
    const dropped = proxy.dropReply(/limit-answer/);
    const send = (http: HttpClient, body = {}) => consume(http, 'keyed', { cost: 5, ...body }, 'k');
    expect((await send(a)).status).toBe(200);
    await dropped;
    expect(await send(b, { cost: 1 })).toMatchObject(problem(422, 'idempotency_mismatch'));
    const replay = { status: 200, headers: { 'idempotent-replayed': 'true' } };
    expect(await send(b)).toMatchObject(replay);
    proxy.cut();
    expect(await send(a)).toMatchObject(replay);
  });

  it('lose no addition to a tally', async () => {
    await concurrently(200, 20, (index) => add(index % 2 ? a : b, 'sum', [1, 2]));
    expect((await a.get(tallyPath('sum'))).body.value).toBe(600);
  });

  it('go on limiting and locking without Redis, from the last known count', async () => {
    await consume(a, 'outage', { cost: 3 });
    proxy.cut();
    const replies = await concurrently(3, 1, () => consume(a, 'outage'));
    expect(statusesOf(replies)).toEqual([200, 200, 429]);

    const { token } = (await acquire(a, 'outage')).body;
    expect((await acquire(b, 'outage')).status).toBe(409);
    expect((await release(a, 'outage', token)).status).toBe(200);
  });

  it('answer 503 for tallies without Redis, and apply nothing later', async () => {
    proxy.cut();
    await eventually(async () => (await a.get('/v1/status')).body.mode === 'fenced');
    expect(await a.get(tallyPath('down'))).toMatchObject(problem(503, 'unavailable'));
    const refused = await add(a, 'down', [1]);
    expect(refused).toMatchObject(problem(503, 'not_applied'));
    expect(refused.headers['retry-after']).toBe('1');
    proxy.restore();
    await eventually(async () => (await a.get(tallyPath('down'))).status === 404);
  });

  const one = (name: string) => ({ op: 'add', name, amounts: [1], ttl_ms: MINUTE });

  it.each([
    ['dropped', 1],
    ['dropped', 2],
    ['late', 1],
    ['late', 2],
  ])('send no write twice when the reply is %s (batch of %i)', async (fate, size) => {
    const name = `${fate}-${size}`;
    await add(b, name, [0]);
    if (fate === 'dropped') void proxy.dropReply(new RegExp(name));
    else proxy.holdReply(new RegExp(name));
    // The client may still be reconnecting. The total below shows that those tries did nothing.
    const reply = await eventually(async () => {
      const answer = await batch(a, ...Array.from({ length: size }, () => one(name)));
      return answer.body.code !== 'not_applied' && answer;
    });
    expect(reply).toMatchObject(problem(503, 'outcome_unknown'));
    proxy.restore();
    await eventually(async () => (await a.get(tallyPath(name))).status === 200);
    expect((await b.get(tallyPath(name))).body.value).toBe(size);
  });

  it('say not_applied when Redis is full', async () => {
    await redis.call('CONFIG', 'SET', 'maxmemory', 1);
    const replies = [await add(b, 'full', [1]), await batch(b, one('full'), one('full'))];
    await redis.call('CONFIG', 'SET', 'maxmemory', 0);
    expect(replies).toMatchObject(Array(2).fill(problem(503, 'not_applied')));
    expect((await b.get(tallyPath('full'))).status).toBe(404);
  });
});

describeWith('redis')('RATE_LIMIT', () => {
  const KEYS = ['writer', 'reader', 'second'].map((secret) => `admin:${secret}`).join();
  let proxied: Instance;
  let direct: Instance;

  const ask = (
    instance: Instance,
    count: number,
    headers: (index: number) => Record<string, string>,
  ) => concurrently(count, 1, (index) => instance.http.get(keyPath('hot'), headers(index)));

  beforeAll(async () => {
    const REDIS_URL = (await startRedis()).url;
    const env = { ...(await sqliteStack.create()), REDIS_URL, API_KEYS: KEYS, RATE_LIMIT: '4/1h' };
    [proxied, direct] = await Promise.all([
      startInstance({ ...env, TRUST_PROXY: 'loopback' }),
      startInstance({ ...env, TRUST_PROXY: '10.0.0.0/8' }),
    ]);
    await proxied.http.put(keyPath('hot'), { info_num: 1 }, bearer('writer'));
  });

  it('counts cached hits by key, over all instances', async () => {
    const hits = await ask(proxied, 3, (index) => ({
      ...bearer('reader'),
      ...from(`192.0.2.${index}`),
    }));
    expect(hits.at(-1)?.level).toBe('memory');
    expect(hits.map(({ headers }) => headers['ratelimit-remaining'])).toEqual(['3', '2', '1']);
    const [last, refused] = await ask(direct, 2, () => bearer('reader'));
    expect(last.status).toBe(200);
    expect(refused).toMatchObject(problem(429, 'rate_limited', { remaining: 0 }));
    expect(Number(refused.headers['retry-after'])).toBeGreaterThan(3000);
    expect(statusesOf(await ask(direct, 1, () => bearer('second')))).toEqual([200]);
  });

  it('counts increments and bodies that do not parse, and applies no refused write', async () => {
    const post = (body: string) =>
      proxied.http.post(`${keyPath('hot')}/increment`, body, bearer('writer'));
    const replies = [await post('{'), await post('{}'), await post('{}'), await post('{}')];
    expect(statusesOf(replies)).toEqual([400, 200, 200, 429]);
    expect((await proxied.http.get(keyPath('hot'), bearer('second'))).body.info_num).toBe(3);
  });

  it('counts wrong keys by address, and serves another client behind the proxy', async () => {
    const guesses = await ask(proxied, 5, (index) => ({
      ...bearer(`wrong-${index}`),
      ...from(`192.0.2.${index}, 198.51.100.1`),
    }));
    expect(statusesOf(guesses)).toEqual([401, 401, 401, 401, 429]);
    expect(statusesOf(await ask(proxied, 1, () => from('198.51.100.2')))).toEqual([401]);
  });

  it('ignores X-Forwarded-For from an untrusted peer, and never limits probes', async () => {
    const replies = await ask(direct, 5, (index) => from(`203.0.113.${index}`));
    expect(statusesOf(replies)).toEqual([401, 401, 401, 401, 429]);
    for (const path of ['/health/live', '/health/ready/']) {
      expect((await direct.http.get(path)).status).toBe(200);
    }
  });
});

it('serves one client behind the proxy after another has used up its limit', async () => {
  const { http } = await startInstance({
    RATE_LIMIT: '2/h',
    TRUST_PROXY: '127.0.0.1',
    PUBLIC_READ_PREFIXES: 'pub:',
  });
  const read = (address: string) => http.get('/v1/num-infos/sum?prefix=pub:', from(address));
  const replies = await concurrently(3, 1, (index) => read(`2001:db8:0:1::${index + 1}`));
  expect(statusesOf(replies)).toEqual([200, 200, 429]);
  expect((await read('2001:db8:0:2::1')).status).toBe(200);
});
