import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { NumInfo, NumInfoError } from '../../../libs/client/src/index.js';
import { eventually, startInstance } from '../../support/index.js';
import { startLossyProxy } from './lossy-proxy.js';

const [MAX, MIN] = [2n ** 63n - 1n, -(2n ** 63n)];
const CREATE = { create: true };
const apiKey = 'the-secret-of-the-admin';

const LEFT_OUT = {
  'GET /v1/num-infos/key/{key}/badge.svg': 'for <img>',
  'GET /health/live': 'for probes',
  'GET /health/ready': 'for probes',
  'GET /metrics': 'for Prometheus',
  'POST /v1/cache/invalidate': 'for whoever changes the database by hand',
};

const failure = (call) =>
  call.then(
    () => Promise.reject(new Error('It did not fail.')),
    (error) => error,
  );

describe('the client, under a path prefix', () => {
  const requests = [];
  let instance;
  let proxy;
  let counters: NumInfo;

  beforeAll(async () => {
    instance = await startInstance({
      API_KEYS: `admin:${apiKey}`,
      PUBLIC_INCREMENT_PREFIXES: 'like:',
      PUBLIC_READ_PREFIXES: 'like:',
    });
    proxy = await startLossyProxy(instance.url);
    const recording = async (url, init) => {
      const response = await fetch(url, init);
      if (response.ok) requests.push(`${init.method} ${url.slice(proxy.url.length).split('?')[0]}`);
      return response;
    };
    counters = new NumInfo({ url: proxy.url, apiKey, fetch: recording });
  });

  it('creates, reads, changes and deletes, by key and by id', async () => {
    const key = 'a/b 50%?#é+&';
    const made = await counters.create({ info_key: key, name: '12', info_num: MAX });
    expect(made).toEqual({ id: expect.any(Number), info_key: key, name: '12', info_num: MAX });
    expect([await counters.get(key), await counters.get(made)]).toEqual([made, made]);
    expect(await counters.lookup([key, 'none'])).toEqual([made, null]);
    expect(await counters.lookup(Array(1000).fill(key))).toHaveLength(1000);
    expect(await counters.lookup([])).toEqual([]);
    expect(await failure(counters.increment(key))).toMatchObject({
      code: 'overflow',
      current: MAX,
    });
    expect((await counters.increment(key, { by: MIN })).info_num).toBe(-1n);
    expect((await counters.set(key, { info_num: '7' })).info_num).toBe(7n);
    expect((await counters.update(key, { info_key: 'renamed' })).id).toBe(made.id);
    expect((await counters.update(made, { name: 'New' })).name).toBe('New');
    await counters.delete(made, { reason: 'done' });
    expect([await counters.get('renamed'), await counters.get(made)]).toEqual([null, null]);
    await counters.set(key, { info_num: 1 });
    await counters.delete(key);
    expect(await failure(counters.delete(key))).toMatchObject({ code: 'not_found', status: 404 });
  });

  it('lists, ranks, sums past 64 bits and deletes by prefix', async () => {
    await Promise.all(
      [0n, 1n, 2n, 3n, 4n].map((n) => counters.set(`top:${n}`, { info_num: MAX - n })),
    );
    const board = counters.list({
      prefix: 'top:',
      sort: '-info_num',
      ties: 'id',
      offset: 1,
      limit: 2,
    });
    expect((await Array.fromAsync(board)).map(({ rank }) => rank)).toEqual([2, 3, 4, 5]);
    expect((await board.page()).items.map(({ info_num }) => info_num)).toEqual([
      MAX - 1n,
      MAX - 2n,
    ]);
    expect(await counters.rank('top:2', { prefix: 'top:' })).toMatchObject({ rank: 3, total: 5 });
    expect(await counters.sum({ prefix: 'top:' })).toEqual({ sum: 5n * MAX - 10n, count: 5 });
    expect(await counters.deleteByPrefix({ prefix: 'top:' })).toEqual({ deleted: 5, more: false });
  });

  it('takes ETags, conditions, transactions, holds and own keys', async () => {
    await counters.set('stock', { info_num: 10 }, { ifNoneMatch: '*' });
    const { etag } = await counters.getWithEtag('stock');
    await counters.increment('stock', {}, { ifMatch: etag });
    expect(await failure(counters.delete('stock', {}, { ifMatch: etag }))).toMatchObject({
      code: 'precondition_failed',
      current: 11n,
    });
    expect(await failure(counters.set('stock', { info_num: 0, if_num: 10n }))).toMatchObject({
      code: 'condition_failed',
      current: 11n,
    });

    const operations = [
      { op: 'increment', info_key: 'stock', by: -6n, min: 0 },
      { op: 'set', info_key: 'cart', info_num: 6n, ttl_ms: 60_000, returns_to: 'stock' },
    ];
    const order = { idempotencyKey: 'Bestellung-€1' };
    const first = await counters.transact({ operations }, order);
    expect(first.items).toMatchObject([{ info_num: 5n }, { returns_to: 'stock' }]);
    expect(
      await new NumInfo({ url: instance.url, apiKey }).transact({ operations }, order),
    ).toEqual(first);
    expect(await failure(counters.transact({ operations }))).toMatchObject({ operation_index: 0 });
    expect((await counters.batch({ operations })).results).toMatchObject([
      { error: { current: 5n } },
      { info_num: 6n },
    ]);
  });

  it('gives each write of a turn what it would get alone, whatever the others hold', async () => {
    const circular = {};
    circular.by = circular;
    const number = fc.constantFrom(
      1,
      -1,
      3n,
      '2',
      0,
      MAX,
      MIN,
      MAX + 1n,
      1.5,
      NaN,
      2 ** 60,
      'x',
      null,
      [[1]],
    );
    const fields = fc.oneof(
      {
        weight: 8,
        arbitrary: fc.record(
          { by: number, min: number, create: fc.constant(true) },
          { requiredKeys: [] },
        ),
      },
      fc.constantFrom(
        5,
        null,
        circular,
        { op: 'delete' },
        { colour: 1 },
        { times: 2 },
        { reason: '\ud800' },
        { if_absent: true },
        { if_num: 1 },
      ),
    );
    const key = fc.constantFrom('a', 'a', 'a', 'b');
    const badKey = fc.constantFrom('c\n', '\ud800', 'k'.repeat(300));
    // Equal ones go as one operation.
    const usual = fc.constantFrom({ by: 2, create: true, max: 7 }, { by: '-1', min: 0 });
    const write = fc.oneof(
      { weight: 3, arbitrary: fc.tuple(fc.constant('increment'), key, fields) },
      { weight: 6, arbitrary: fc.tuple(fc.constant('increment'), key, usual) },
      fc.tuple(fc.constant('increment'), badKey, fc.constant(CREATE)),
      fc.tuple(fc.constant('set'), key, fc.record({ info_num: number })),
      fc.tuple(fc.constant('delete'), key, fc.constantFrom({}, { reason: 'r' }, { if_num: 0 })),
    );
    // One request at a time, or increments could overtake each other.
    const client = new NumInfo({ url: instance.url, apiKey, maxRequests: 1 });
    let run = 0;
    const outcomeOf = (prefix, [op, key, fields]) =>
      client[op](prefix + key, fields).then(
        (counter) => counter?.info_num,
        (error) => {
          expect(error).toBeInstanceOf(NumInfoError);
          return {
            ...error,
            info_key: error.info_key?.replace(prefix, ''),
            // An operation has more known fields than its route.
            message: error.message.replace(prefix, '').replace(/\(known: .*/, ''),
          };
        },
      );
    const property = fc.asyncProperty(
      fc.array(write, { minLength: 30, maxLength: 40 }),
      async (writes) => {
        const alone = [];
        run++;
        for (const each of writes) alone.push(await outcomeOf(`alone:${run}:`, each));
        expect(await Promise.all(writes.map((each) => outcomeOf(`along:${run}:`, each)))).toEqual(
          alone,
        );
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 15, endOnFailure: true });
  });

  it('reads the keys of a turn in one request, unless one of them is bad', async () => {
    const made = await counters.create({ info_key: 'turn:a/é%', info_num: MAX });
    const read = (...keys) =>
      Promise.all(keys.map((key) => counters.get(key).catch(({ code }) => code)));
    const before = requests.length;
    expect(await read(made.info_key, 'turn:none')).toEqual([made, null]);
    expect(requests.slice(before)).toEqual(['POST /v1/num-infos/lookup']);
    expect(await read(made.info_key, 'x'.repeat(300))).toEqual([made, 'invalid_request']);
  });

  it('refuses what would reach another route, key or amount', async () => {
    const before = proxy.answers;
    const calls = [
      ...['', '.', '..', undefined, null, 7].map((key) => counters.delete(key)),
      counters.get({ id: '../sum' }),
      counters.deleteByPrefix({ prefix: '\ud800' }),
      counters.increment('a', { by: 2 ** 60 }),
      counters.create({ info_key: 'a', info_num: 2 ** 60 }),
      counters.increment('a', {}, { idempotencyKey: 'a\r\nb: c' }),
      counters.tallies.delete('a', { idempotencyKey: 'a' }),
      counters.resend(undefined),
    ];
    for (const error of await Promise.all(calls.map(failure))) {
      expect(error).toMatchObject({ code: 'invalid_request', mayHaveApplied: false });
    }
    const huge = counters.increment('a', { reason: '€'.repeat(400_000) });
    expect(await failure(huge)).toMatchObject({ code: 'body_too_large', mayHaveApplied: false });
    expect(proxy.answers).toBe(before);
  });

  it('does not take a wrong URL for a missing counter', async () => {
    for (const url of [`${instance.url}/v1`, proxy.origin]) {
      const astray = new NumInfo({ url, apiKey });
      expect(await failure(astray.get('a'))).toMatchObject({ code: 'bad_response' });
      expect(await failure(astray.watch(['a']).next())).toMatchObject({ code: 'bad_response' });
      expect(await failure(astray.locks.release('a', { token: 'a' }))).toMatchObject({
        code: 'bad_response',
      });
    }
  });

  it('sets rules, and reads the history and series that they keep', async () => {
    const rule = { prefix: 'paid:', min: MIN, history_days: 1 };
    expect(await counters.rules.set('paid:', { min: MIN, history_days: 1 })).toEqual(rule);
    expect(await counters.rules.get('paid:')).toEqual(rule);
    expect(await Array.fromAsync(counters.rules.list())).toEqual([rule]);
    await counters.set('paid:a', { info_num: MAX, reason: 'first' });
    await counters.set('paid:a', { info_num: MIN });
    expect(await Array.fromAsync(counters.history({ key: 'paid:a', limit: 1 }))).toMatchObject([
      { by: MIN - MAX, info_num: MIN },
      { by: MAX, reason: 'first' },
    ]);
    const { items } = await counters.series({
      key: 'paid:a',
      from: new Date(Date.now() - 86_400_000),
    });
    expect(items.reduce((sum, { added, removed }) => sum + added - removed, 0n)).toBe(MIN);
    await counters.rules.delete('paid:');
    expect(await counters.rules.get('paid:')).toBeNull();
  });

  it('watches few keys or long ones, and throws what a retry cannot mend', async () => {
    const long = Array.from({ length: 100 }, (_, n) => `${'w'.repeat(200)}${n}`);
    for (const keys of [['watched'], long]) {
      for await (const { info_num } of counters.watch(keys)) {
        if (info_num === MAX) break;
        void counters.set(keys[0], { info_num: MAX });
      }
    }
    const stranger = new NumInfo({ url: proxy.url, apiKey: 'wrong' });
    expect(await failure(stranger.watch(['a']).next())).toMatchObject({ code: 'unauthorized' });
  });

  it('manages keys, and keeps a forbidden write from harming its batch', async () => {
    const { secret, ...key } = await counters.keys.create({
      name: 'team',
      scope: 'write',
      prefixes: ['team:'],
    });
    expect(await counters.keys.list()).toEqual([key]);
    expect(await counters.keys.current()).toMatchObject({ scope: 'admin' });
    const team = new NumInfo({ url: proxy.url, apiKey: secret });
    expect(
      await Promise.allSettled(['other', 'team:a'].map((each) => team.increment(each, CREATE))),
    ).toMatchObject([{ reason: { code: 'forbidden' } }, { value: { info_num: 1n } }]);
    const reads = ['other', 'team:a', 'team:none'].map((each) => team.get(each));
    expect(await Promise.allSettled(reads)).toMatchObject([
      { reason: { code: 'forbidden' } },
      { value: { info_num: 1n } },
      { value: null },
    ]);
    await counters.keys.revoke(key.id);
    expect(await failure(team.get('team:a'))).toMatchObject({ code: 'unauthorized' });
    expect(await counters.status()).toMatchObject({ revision: expect.any(Number) });
  });

  it('increments as a guest, who may send no batch', async () => {
    await counters.create({ info_key: 'like:1' });
    const guest = new NumInfo({ url: proxy.url });
    const likes = await Promise.all([guest.increment('like:1'), guest.increment('like:1')]);
    expect(likes.map(({ info_num }) => info_num)).toEqual([1n, 2n]);
  });

  it('holds a lock for longer than its ttl, and releases it even after an error', async () => {
    const { locks } = counters;
    const work = async ({ fence }) => {
      await sleep(2200);
      expect(await failure(locks.acquire('job', { ttl_ms: 1 }))).toMatchObject({
        code: 'lock_held',
        subject: 'job',
        name: 'NumInfoError',
      });
      return fence;
    };
    const first = await locks.withLock('job', work, { ttl_ms: 2000 });
    await expect(locks.withLock('job', () => Promise.reject(new Error('mine')))).rejects.toThrow(
      'mine',
    );
    expect((await locks.acquire('job', { ttl_ms: 1 })).fence).toBeGreaterThan(first);
  });

  it('consumes limits and keeps tallies', async () => {
    const consume = () => counters.limits.consume('login', { limit: 1, window_ms: 20_000 });
    expect([await consume(), await consume()]).toEqual(
      [true, false].map((allowed) => ({
        allowed,
        limit: 1,
        remaining: 0,
        reset_ms: expect.any(Number),
      })),
    );
    const { tallies } = counters;
    await tallies.set('online', { value: MAX, ttl_ms: 60_000 });
    expect((await tallies.add('online', { amounts: [-1n, -2], ttl_ms: 1 })).value).toBe(MAX - 3n);
    expect((await tallies.get('online')).value).toBe(MAX - 3n);
    expect(
      (await tallies.batch({ operations: [{ op: 'get', name: 'online' }] })).results,
    ).toMatchObject([{ value: MAX - 3n }]);
    await tallies.delete('online');
    expect(await tallies.get('online')).toBeNull();
  });

  it('shows what the instance is doing', async () => {
    await Promise.all(Array.from({ length: 2000 }, () => counters.increment('busy:1', CREATE)));
    await eventually(
      async () => {
        expect((await counters.mostWritten()).items[0]).toMatchObject({ info_key: 'busy:1' });
        expect(JSON.stringify(await counters.activity())).toContain('/v1/num-infos/batch');
      },
      { timeoutMs: 10_000 },
    );
  });

  it('exports', async () => {
    await counters.set('exported:1', { info_num: 2n ** 62n });
    const chunks = await Array.fromAsync(counters.export({ prefix: 'exported:' }));
    expect(Buffer.concat(chunks).toString()).toContain(`"exported:1",${2n ** 62n},`);
  });

  it('has, in the tests above, used every route that is not left out on purpose', () => {
    const { paths } = JSON.parse(readFileSync('docs/openapi.json', 'utf8'));
    const routes = Object.entries(paths).flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
    );
    const routeOf = (request) =>
      routes.find((route) => route === request) ??
      routes.find((route) =>
        new RegExp(`^${route.replaceAll(/\{\w+\}/g, '[^/]+')}$`).test(request),
      );
    const used = new Set(requests.map(routeOf));
    expect(routes.filter((route) => !used.has(route)).sort()).toEqual(Object.keys(LEFT_OUT).sort());
  });
});
