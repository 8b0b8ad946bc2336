import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import * as fc from 'fast-check';
import { hashOf, newSecret } from '../../../src/access/index.js';
import { startGrpcInstance, type GrpcInstance } from '../../support/grpc.js';
import {
  connectAny,
  describeWith,
  eventually,
  has,
  keyPath,
  mariadbStack,
  metricsOf,
  HttpClient,
  runCli,
  sqliteStack,
  stacks,
  startEdge,
  startInstance,
  startProxy,
  warmEdge,
} from '../../support/index.js';
import { ADMIN, ADMIN_SECRET, API_KEYS, bearer, makeKey, revoke, untilLeased } from './support.js';

const BASE = '/v1/num-infos';
const withKey = (as: object, key: string) => ({ ...as, 'idempotency-key': key });

describe.each(stacks)('stored keys on $name', (stack) => {
  let a: GrpcInstance, b: GrpcInstance, env, sql;
  const put = async (key: string, fields = {}) =>
    (await a.http.put(keyPath(key), { info_num: 0, ...fields }, ADMIN)).body;
  const raise = (key: string, as, body = {}) => b.http.post(`${keyPath(key)}/increment`, body, as);

  beforeAll(async () => {
    env = { ...(await stack.create()), API_KEYS, PUBLIC_INCREMENT_PREFIXES: 'like:' };
    [a, b] = await Promise.all([startGrpcInstance(env), startGrpcInstance(env)]);
    if (env.REDIS_URL) await Promise.all([a, b].map(untilLeased));
    sql = await connectAny(env.DATABASE_URL);
    await a.http.put('/v1/prefixes/t:', { history_days: 1 }, ADMIN);
  });
  afterAll(() => Promise.all([a.kill(), b.kill()]));

  it('are made as the examples show, listed without their secrets, and stored as hashes', async () => {
    const { post } = (await a.http.get('/docs-json')).body.paths['/v1/keys'];
    const examples = Object.values<{ value }>(
      post.requestBody.content['application/json'].examples,
    );
    for (const { value } of examples) {
      const { secret, as, ...shown } = await makeKey(a, value);
      expect(secret).toMatch(/^numinfo_[\w-]{43}$/);
      expect(shown).toMatchObject({ prefixes: null, ...value });
      expect((await b.http.get('/v1/keys', ADMIN)).body.items).toContainEqual(shown);
      const current = { prefixes: null, ...value, keys_in_use: true };
      expect((await b.http.get('/v1/keys/current', as)).body).toEqual(current);
      const stored = JSON.stringify(await sql('SELECT * FROM api_key'));
      expect([stored.includes(hashOf(secret)), stored.includes(secret.slice(8))]).toEqual([
        true,
        false,
      ]);
    }
  });

  it.each([
    ['prefixes', { scope: 'admin', prefixes: ['a:'] }],
    ['prefixes', { prefixes: [] }],
    ['prefixes', { prefixes: Array(21).fill('a') }],
    ...['', 'a:*', ' a:'].map((prefix) => ['prefixes[0]', { prefixes: [prefix] }] as const),
    ...['guest', 'Guest', 'ｇuest', 'gu\u200best', 'guest ', 'admin-1a2b', 'a\tb', ''].map(
      (name) => ['name', { name }] as const,
    ),
    ['scope', { scope: 'root' }],
  ])('refuse a wrong %s: %j', async (field, fields) => {
    const { body } = await a.http.post('/v1/keys', { name: 'n', scope: 'read', ...fields }, ADMIN);
    expect(body).toMatchObject({ code: 'invalid_request', field });
  });

  it('keep to their scope, and name the actor in the history', async () => {
    const reader = await makeKey(a, { scope: 'read', prefixes: ['t:', 'like:a'] });
    const writer = await makeKey(a, { name: 'Équipe "β"' });
    await Promise.all(['t:actor', 'like:a', 'like:b'].map((key) => put(key)));
    expect((await raise('t:actor', reader.as)).status).toBe(403);
    expect((await raise('like:a', reader.as)).body).toMatchObject({ info_num: 1 });
    expect((await raise('like:b', reader.as)).status).toBe(403);
    expect((await b.http.get('/v1/keys', writer.as)).status).toBe(403);
    await raise('t:actor', writer.as);
    const { body } = await a.http.get(`${BASE}/history?key=t:actor`, reader.as);
    expect(body.items[0].actor).toBe('Équipe "β"');

    const admin = await makeKey(a, { scope: 'admin' });
    expect((await b.http.delete(`/v1/keys/${admin.id}`, admin.as)).status).toBe(204);
    expect((await b.http.delete(`/v1/keys/${admin.id}`, ADMIN)).status).toBe(404);
  });

  it('work everywhere once made, and nowhere once revoked', async () => {
    await put('t:1');
    const edge =
      env.REDIS_URL && has('nginx') && (await startEdge([b], { EDGE_API_KEY: ADMIN_SECRET }));
    const uses = [
      (as) => b.http.get(keyPath('t:1'), as),
      (as) => b.http.get(`${keyPath('t:1')}/rank?prefix=t:`, as),
      (as) => b.http.get('/v1/keys/current', as),
      (as) => raise('t:1', as, { by: 0 }),
      (as) => b.http.put(keyPath('t:1'), { info_num: 0 }, as),
      (as) => b.grpc.call('Get', { info_key: 't:1' }, as),
      ...(edge ? [(as) => edge.http.get(keyPath('t:1'), as)] : []),
    ];
    // Each use in turn is the first that the other instance sees.
    for (const use of [...uses, ...uses]) {
      const key = await makeKey(a, { prefixes: ['t:'] });
      expect(String((await use(key.as)).status)).toMatch(/200|OK/);
      if (edge) await warmEdge(edge, keyPath('t:1'), key.as);
      await revoke(a, key);
      expect(String((await use(key.as)).status)).toMatch(/401|UNAUTHENTICATED/);
    }
    if (edge) await edge.stop();
  });

  it('end their streams and waits when revoked, before a later write shows', async () => {
    const [{ as, id }, other] = [await makeKey(a, { prefixes: ['t:'] }), await makeKey(a)];
    await put('t:2');
    await a.http.post('/v1/locks/t:2', { ttl_ms: 60_000 }, ADMIN);
    const feed = b.http.get(`${BASE}/history?key=t:2&sort=at&cursor=now&wait_ms=30000`, as);
    const waiting = { key: 't:2', sort: 'at', cursor: 'now', wait_ms: 30_000 };
    const rpcFeed = b.grpc.call('History', waiting, as);
    const lock = b.http.post('/v1/locks/t:2', { ttl_ms: 1000, wait_ms: 30_000 }, as);
    const events = text(await b.http.open('GET', `${BASE}/watch?key=t:2`, undefined, as));
    const [watch, kept] = [as, other.as].map((each) =>
      b.grpc.stream('Watch', { key: ['t:2'] }, each),
    );
    await Promise.all([watch.next(), kept.next()]);

    await revoke(a, { id });
    await put('t:2', { info_num: 4242 });
    await expect(watch.next()).rejects.toThrow(/UNAUTHENTICATED.*revoked/);
    expect((await events).match(/"info_num":\d+/g)).toEqual(['"info_num":0']);
    for (const { body } of await Promise.all([feed, lock]))
      expect(body.detail).toContain('revoked');
    expect((await rpcFeed).status).toBe('UNAUTHENTICATED');
    expect((await kept.next()).counter.info_num).toBe('4242');
  });

  it('end their streams when deleted by hand, once the cache is invalidated', async () => {
    const { as, id } = await makeKey(a);
    const stream = await b.http.open('GET', `${BASE}/watch?key=t:2`, undefined, as);
    await sql(`DELETE FROM api_key WHERE id = '${id}'`);
    await a.http.post('/v1/cache/invalidate', undefined, ADMIN);
    await once(stream.resume(), 'end');
    expect((await b.http.get(keyPath('t:2'), as)).status).toBe(401);
  });

  it('share idempotency keys by name, and with nobody else', async () => {
    const name = '😀'.repeat(255);
    const [old, fresh, other] = await Promise.all(
      [name, name, 'other'].map((each) => makeKey(a, { name: each })),
    );
    const writes = [
      () => [`${keyPath('t:3')}/increment`, { create: true }],
      (n) => [`/v1/locks/t:once${n}`, { ttl_ms: 60_000 }],
      () => ['/v1/limits/t:3/consume', { limit: 9, window_ms: 60_000 }],
    ];
    for (const write of writes) {
      const outcomes = [];
      for (const [n, as] of [
        [1, old.as],
        [1, fresh.as],
        [2, other.as],
        [3, ADMIN],
      ]) {
        const [path, body] = write(n) as [string, object];
        const { status, headers } = await b.http.post(path, body, withKey(as, 'k'.repeat(255)));
        outcomes.push(status < 300 ? (headers['idempotent-replayed'] ?? 'new') : status);
      }
      expect(outcomes).toEqual(['new', 'true', 'new', 'new']);
    }
    // As 0.1.0 files it.
    expect(
      await sql(`SELECT 1 FROM idempotency_record WHERE id = '${'k'.repeat(255)}'`),
    ).toHaveLength(1);
  });

  it("replay nothing from outside a key's prefixes, though its name is the same", async () => {
    const [wide, narrow] = [await makeKey(a), await makeKey(a, { prefixes: ['t:'] })];
    const { id } = await put('u:1');
    const writes: [string, string, object, object?][] = [
      ['PATCH', `/${id}`, { info_num: 4242 }],
      ['PATCH', `/${id}`, { info_num: 1 }, { 'if-match': '"no"' }],
      ['POST', '/key/u:1/increment', {}],
      ['POST', '/batch', { operations: [{ op: 'increment', info_key: 'u:1' }] }],
    ];
    const statuses = [];
    for (const [n, [method, path, body, headers]] of writes.entries()) {
      const send = (as) =>
        a.http.request(method, BASE + path, body, withKey({ ...as, ...headers }, `r${n}`));
      expect((await send(wide.as)).text).toMatch(/:424\d/);
      const replay = await send(narrow.as);
      expect(replay.text).not.toMatch(/:424\d/);
      statuses.push(replay.status);
    }
    expect(statuses).toEqual([404, 404, 403, 422]);
  });

  it('cannot change a hold whose units go to a counter outside', async () => {
    const { as } = await makeKey(a, { prefixes: ['t:'] });
    const { id } = await put('t:hold', { info_num: 1, ttl_ms: 600_000, returns_to: 'u:stock' });
    const operations = [{ op: 'delete', info_key: 't:hold' }];
    const replies = await Promise.all([
      raise('t:hold', as, { by: 100 }),
      a.http.patch(`${BASE}/${id}`, { persist: true }, as),
      a.http.post(`${BASE}/transactions`, { operations }, as),
    ]);
    expect(replies.map(({ status }) => status)).toEqual([403, 403, 403]);
  });

  it('reach exactly the keys that start with one of their prefixes', async () => {
    const word = fc.string({ unit: fc.constantFrom(...'aA:%_\\é😀'), minLength: 1, maxLength: 3 });
    const words = fc.array(word, { minLength: 1, maxLength: 20 });
    const property = fc.asyncProperty(words, words, async (prefixes, keys) => {
      const { as } = await makeKey(a, { prefixes });
      const operations = keys.map((info_key) => ({ op: 'increment', info_key, create: true }));
      const { results } = (await b.http.post(`${BASE}/batch`, { operations }, as)).body;
      const isOwn = (key) => prefixes.some((prefix) => key.indexOf(prefix) === 0);
      expect(results.map((each) => each.info_key ?? each.error.code)).toEqual(
        keys.map((key) => (isOwn(key) ? key : 'forbidden')),
      );
    });
    await fc.assert(property, { seed: 17, numRuns: 15 });
  });

  it('are not loaded again for wrong secrets', async () => {
    const http = new HttpClient(b.url, { headers: ADMIN });
    const costs = async () =>
      Object.entries(await metricsOf({ http })).filter(([name]) =>
        /loads.*database|cache_entries/.test(name),
      );
    const guess = async () => (await b.http.get(keyPath('t:1'), bearer(newSecret()))).status;
    await guess();
    const before = await costs();
    expect(new Set(await Promise.all(Array.from({ length: 200 }, guess)))).toEqual(new Set([401]));
    expect(before).toHaveLength(2);
    expect(await costs()).toEqual(before);
  });

  it('are refused past 10,000', async () => {
    const digits = `(${[...'0123456789'].map((n) => `SELECT '${n}' AS n`).join(' UNION ')})`;
    await sql(`INSERT INTO api_key SELECT id, id, 'filler', 'read', NULL, 0 FROM (SELECT CONCAT(a.n, b.n, c.n, d.n) AS id
      FROM ${digits} a, ${digits} b, ${digits} c, ${digits} d) ids`);
    const { body } = await a.http.post('/v1/keys', { name: 'n', scope: 'read' }, ADMIN);
    await sql(`DELETE FROM api_key WHERE name = 'filler'`);
    expect(body).toMatchObject({ status: 409, code: 'too_many_keys' });
  });
});

describe('on a copy of the database, with RATE_LIMIT', () => {
  it('each stored key works, and has exactly its own allowance', async () => {
    const [from, to] = [await sqliteStack.create(), await stacks.at(-1).create()];
    const source = await startInstance({ ...from, API_KEYS });
    const keys = [await makeKey(source, { prefixes: ['t:'] }), await makeKey(source)];
    await source.http.put(keyPath('t:1'), { info_num: 0 }, ADMIN);
    await source.stop();
    const { output } = await runCli(['copy', '--from', from.DATABASE_URL, '--to', to.DATABASE_URL]);
    expect(output).toContain('API keys: 2');

    const { http } = await startInstance({ ...to, API_KEYS, RATE_LIMIT: '50/600s' });
    const sends = [
      (as) => http.get(keyPath('t:1'), as),
      (as) => http.post(`${keyPath('t:1')}/increment`, {}, as),
      (as) => http.get('/v1/keys/current', as),
    ];
    for (const { as } of keys) {
      const replies = [];
      for (const length of [1, 30, 70]) {
        replies.push(...(await Promise.all(Array.from({ length }, (_, n) => sends[n % 3](as)))));
      }
      const left = (status) =>
        replies.flatMap((each) =>
          each.status === status ? Number(each.headers['ratelimit-remaining']) : [],
        );
      expect(left(200).sort((x, y) => x - y)).toEqual([...Array(50).keys()]);
      expect(left(429)).toEqual(Array(51).fill(0));
    }
  });
});

describe('without API_KEYS', () => {
  it('no key can be made, and the caller may do everything', async () => {
    const { http } = await startInstance();
    const { body } = await http.post('/v1/keys', { name: 'n', scope: 'read' });
    expect(body).toMatchObject({ status: 403, detail: expect.stringContaining('Set API_KEYS') });
    const current = { name: null, scope: 'admin', prefixes: null, keys_in_use: false };
    expect((await http.get('/v1/keys/current')).body).toEqual(current);
  });
});

describeWith('mariadb', 'redis')('while the database is away', () => {
  it('a stored key gets 503, and a secret of API_KEYS still works', async () => {
    const env = await mariadbStack.create();
    const proxy = await startProxy(env.DATABASE_URL);
    const instance = await startGrpcInstance({ ...env, DATABASE_URL: proxy.url, API_KEYS });
    const { http, grpc } = instance;
    const { as } = await makeKey(instance);
    const add = (headers) =>
      http.post('/v1/tallies/a/add', { amounts: [1], ttl_ms: 9000 }, headers);
    expect((await add(as)).status).toBe(200);

    proxy.cut();
    await eventually(async () => (await add(as)).body.code === 'not_applied');
    for (const headers of [as, bearer(newSecret())]) {
      expect((await http.get(keyPath('a'), headers)).body.code).toBe('unavailable');
      expect((await http.post(`${keyPath('a')}/increment`, {}, headers)).body.code).toBe(
        'not_applied',
      );
      expect((await grpc.call('Get', { info_key: 'a' }, headers)).status).toBe('UNAVAILABLE');
    }
    expect([(await add(ADMIN)).status, (await add(bearer('wrong'))).status]).toEqual([200, 401]);
    proxy.restore();
    await eventually(async () => (await add(as)).status === 200);
  });
});
