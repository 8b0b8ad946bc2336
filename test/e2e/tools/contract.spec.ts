import * as fc from 'fast-check';
import {
  createDatabase,
  eventually,
  has,
  keyPath,
  sqliteStack,
  startInstance,
  type HttpClient,
  type RedisServer,
} from '../../support/index.js';
import {
  acquire,
  add,
  batch,
  consume,
  extend,
  MINUTE,
  problem,
  release,
  tallyPath,
} from './routes.js';
import { cluster, none, setups } from './setups.js';

const MAX = 2n ** 63n - 1n;
const MIN = -(2n ** 63n);
const NAMES = [
  'n',
  'N',
  'n ',
  'n:',
  ':n',
  '{n}',
  '{}{n}',
  'n}',
  'é',
  'e\u0301',
  '😀',
  "'); --",
  '*',
  'a/b',
  '%',
  '名'.repeat(255),
];

describe.each(setups)('on $name', ({ start, engine }) => {
  let http: HttpClient;
  let masters: RedisServer[];

  beforeAll(async () => {
    const redis = await start();
    const database =
      engine && has(engine)
        ? { DATABASE_URL: await createDatabase(engine) }
        : await sqliteStack.create();
    ({ http } = await startInstance({ ...database, REDIS_URL: redis.url }));
    masters = redis.masters;
    await eventually(async () => (await http.get(tallyPath('none'))).status === 404);
  });

  describe('a lock', () => {
    it('has one holder, who alone can extend and release it', async () => {
      const { status, body } = await acquire(http, 'one');
      const other = (await acquire(http, 'other')).body.token;
      expect(status).toBe(201);
      expect(Buffer.from(body.token, 'base64url')).toHaveLength(16);
      expect(await acquire(http, 'one')).toMatchObject(problem(409, 'lock_held'));
      expect(await extend(http, 'one', other)).toMatchObject(problem(409, 'lock_not_held'));
      expect(await release(http, 'one', other)).toMatchObject(problem(409, 'lock_not_held'));
      expect((await extend(http, 'one', body.token)).status).toBe(200);
      expect((await release(http, 'one', body.token)).status).toBe(200);
      expect((await release(http, 'one', body.token)).status).toBe(409);
      expect((await acquire(http, 'one')).body.fence).toBeGreaterThan(body.fence);
    });

    it('expires, and its old token is then worth nothing', async () => {
      const sentMs = performance.now();
      const first = (await acquire(http, 'brief', { ttl_ms: 300 })).body;
      const second = (await acquire(http, 'brief', { wait_ms: 20_000 })).body;
      expect(performance.now() - sentMs).toBeGreaterThan(298);
      expect(second.fence).toBeGreaterThan(first.fence);
      expect((await extend(http, 'brief', first.token)).status).toBe(409);
      expect((await release(http, 'brief', first.token)).status).toBe(409);
    });

    it('is never shortened by an extension, and a wait for it ends', async () => {
      await extend(http, 'long', (await acquire(http, 'long')).body.token, 1);
      const refused = await acquire(http, 'long', { wait_ms: 200 });
      expect(refused).toMatchObject(problem(409, 'lock_held'));
    });

    it('goes to one of many who ask at once', async () => {
      const replies = await Promise.all(Array.from({ length: 50 }, () => acquire(http, 'rush')));
      expect(replies.map(({ status }) => status).sort()).toEqual([201, ...Array(49).fill(409)]);
    });
  });

  describe('a limit', () => {
    it('allows its amount, and charges nothing for a refusal or a look', async () => {
      const first = await consume(http, 'five', { cost: 3 });
      expect(first.body).toEqual({ allowed: true, limit: 5, remaining: 2, reset_ms: MINUTE });
      const refused = await consume(http, 'five', { cost: 3 });
      expect(refused).toMatchObject(problem(429, 'rate_limited', { name: 'five', remaining: 2 }));
      const seconds = String(Math.ceil(refused.body.reset_ms / 1000));
      expect(refused.headers).toMatchObject({
        'retry-after': seconds,
        'ratelimit-limit': '5',
        'ratelimit-remaining': '2',
        'ratelimit-reset': seconds,
      });
      expect((await consume(http, 'five', { cost: 0 })).body.remaining).toBe(2);
      expect((await consume(http, 'five', { cost: 2 })).body.remaining).toBe(0);
      expect((await consume(http, 'five')).status).toBe(429);
      expect((await consume(http, 'five', { cost: 0 })).status).toBe(200);
    });

    it('is charged once for each Idempotency-Key, under any name', async () => {
      for (const [index, name] of NAMES.entries()) {
        const send = () => consume(http, name, { window_ms: 7 * MINUTE }, `once-${index}`);
        const replies = [...(await Promise.all([send(), send()])), await send()];
        expect(replies.map(({ body }) => body.remaining)).toEqual([4, 4, 4]);
        expect(replies.filter(({ headers }) => headers['idempotent-replayed'])).toHaveLength(2);
        expect((await consume(http, name, { window_ms: 7 * MINUTE })).body.remaining).toBe(3);
      }
      const kept = await Promise.all(masters.map((each) => each.call('KEYS', '*:limit-answer:*')));
      expect(kept.flat()).toHaveLength(masters.length > 0 ? NAMES.length : 0);
    });

    it('refuses a key that was used for another request', async () => {
      await consume(http, 'keyed', {}, 'used');
      const mismatch = problem(422, 'idempotency_mismatch');
      expect(await consume(http, 'keyed', { cost: 2 }, 'used')).toMatchObject(mismatch);
      expect(await consume(http, 'other', {}, 'used')).toMatchObject(mismatch);
    });

    it('repeats a refusal only until its window ends', async () => {
      const send = (key: string) => consume(http, 'wait', { limit: 1, window_ms: 250 }, key);
      await send('early');
      await eventually(async () => (await send('late')).status === 200);
      expect((await send('late')).headers['idempotent-replayed']).toBe('true');
    });

    it('keeps its count when the limit changes, and counts each window apart', async () => {
      await consume(http, 'plan', { cost: 5 });
      expect((await consume(http, 'plan', { limit: 8 })).body.remaining).toBe(2);
      expect((await consume(http, 'plan', { limit: 2 })).body.remaining).toBe(0);
      expect((await consume(http, 'plan', { window_ms: 2 * MINUTE })).body.remaining).toBe(4);
    });

    it('opens again after its window, however often it is refused', async () => {
      const once = () => consume(http, 'window', { limit: 1, window_ms: 250 });
      const sentMs = performance.now();
      await once();
      await eventually(async () => (await once()).status === 200);
      expect(performance.now() - sentMs).toBeGreaterThan(248);
    });
  });

  describe('a tally', () => {
    it('is set, read and deleted', async () => {
      const put = (body: object) => http.put(tallyPath('t'), { ttl_ms: MINUTE, ...body });
      expect((await put({ value: 1, if_absent: true })).status).toBe(201);
      expect(await put({ value: 2 })).toMatchObject({ status: 200, body: { value: 2 } });
      const refused = await put({ value: 3, if_absent: true });
      expect(refused).toMatchObject(problem(409, 'condition_failed', { current: 2 }));
      expect((await http.get(`${tallyPath('t')}?int64=string`)).body.value).toBe('2');
      expect((await http.delete(tallyPath('t'))).status).toBe(204);
      expect(await http.delete(tallyPath('t'))).toMatchObject(problem(404, 'not_found'));
      expect(await http.get(tallyPath('t'))).toMatchObject(problem(404, 'not_found'));
    });

    it('keeps its first expiry unless it is renewed, and then expires', async () => {
      expect((await add(http, 'hour', [1, 2, 3])).body.value).toBe(6);
      const kept = await add(http, 'hour', [1], { ttl_ms: 9 * MINUTE });
      expect(kept.body.ttl_ms).toBeLessThanOrEqual(MINUTE);
      expect((await add(http, 'hour', [1], { ttl_ms: 50, renew: true })).body.value).toBe(8);
      await eventually(async () => (await http.get(tallyPath('hour'))).status === 404);
      expect((await add(http, 'hour', [1])).body.value).toBe(1);
    });

    it('adds exactly over 64 bits, and an overflow changes nothing', async () => {
      const edges = fc.constantFrom(MAX, MIN, 2n ** 53n, 1n, -1n, 0n);
      const int64 = fc.oneof(edges, fc.bigInt(MIN, MAX));
      const sums = fc.asyncProperty(
        int64,
        fc.array(int64, { minLength: 1, maxLength: 3 }),
        async (value, amounts) => {
          await http.put(tallyPath('big'), `{"value":${value},"ttl_ms":${MINUTE}}`);
          const reply = await add(http, 'big', amounts.map(String));
          const sum = amounts.reduce((left, right) => left + right);
          const fits = [sum, value + sum].every((each) => each >= MIN && each <= MAX);
          expect(reply.body.code).toBe(fits ? undefined : 'overflow');
          expect(reply.text).toMatch(fits ? `"value":${value + sum},` : `"current":${value}}`);
        },
      );
      await fc.assert(sums, { seed: 5, numRuns: 60 });
      expect((await add(http, 'never', [String(MAX), 1])).body.current).toBeNull();
    });

    it('runs a batch in order, where one failure leaves the others applied', async () => {
      const ttl_ms = MINUTE;
      const { body } = await batch(
        http,
        { op: 'set', name: '{b}:x', value: String(MAX), ttl_ms },
        { op: 'add', name: '{b}:x', amounts: [1], ttl_ms },
        { op: 'add', name: '{b}:y', amounts: [2, 3], ttl_ms },
        { op: 'set', name: '{b}:y', value: 9, ttl_ms, if_absent: true },
        { op: 'delete', name: '{b}:y' },
        { op: 'get', name: '{b}:y' },
      );
      expect(body.results).toMatchObject([
        { value: Number(MAX) },
        { error: { code: 'overflow' } },
        { value: 5 },
        { error: { code: 'condition_failed', current: 5 } },
        { value: 5 },
        { value: null },
      ]);
    });

    it('runs nothing of a malformed batch', async () => {
      const good = { op: 'set', name: '{m}:x', value: 1, ttl_ms: MINUTE };
      const reply = await batch(http, good, { ...good, value: 1.5 });
      expect(reply).toMatchObject(
        problem(400, 'invalid_request', { field: 'operations[1].value' }),
      );
      expect((await http.get(tallyPath(good.name))).status).toBe(404);
    });

    it('never shows half of a batch', async () => {
      const move = (name: string, by: number) => ({
        op: 'add',
        name,
        amounts: [by],
        ttl_ms: MINUTE,
      });
      const replies = await Promise.all(
        Array.from({ length: 50 }, () => batch(http, move('{h}:a', 1), move('{h}:b', -1))),
      );
      const pairs = replies.map(({ body }) => body.results[0].value + body.results[1].value);
      expect(pairs).toEqual(Array(50).fill(0));
      expect((await http.get(tallyPath('{h}:a'))).body.value).toBe(50);
    });

    it('needs one tag for a batch on Cluster, and only there', async () => {
      const reply = await batch(http, { op: 'get', name: '{a}' }, { op: 'get', name: 'a{b}' });
      const refusal = { field: 'operations[1].name', detail: expect.stringContaining('"a{b}"') };
      expect(reply).toMatchObject(
        start === cluster ? problem(400, 'invalid_request', refusal) : { status: 200 },
      );
    });
  });

  it('keeps every name apart from the others, and each tool from the rest', async () => {
    for (const [index, name] of NAMES.entries()) {
      await http.put(keyPath(name), { info_num: -index - 1 });
      expect((await acquire(http, name)).status).toBe(201);
      expect((await consume(http, name)).body.remaining).toBe(4);
      expect((await add(http, name, [index])).body.value).toBe(index);
      const twice = await batch(http, { op: 'get', name }, { op: 'get', name });
      expect(twice.body.results).toMatchObject([{ value: index }, { value: index }]);
      expect((await http.get(keyPath(name))).body.info_num).toBe(-index - 1);
    }
  });

  if (start === none) return;

  const allKeys = async () => {
    const lists = masters.map(async (master) =>
      ((await master.call('KEYS', '*')) as string[]).map((key) => ({ master, key })),
    );
    return (await Promise.all(lists)).flat();
  };

  it("cannot reach the cache's keys, or another tool's, by naming them", async () => {
    await http.get('/v1/num-infos/sum?prefix=cached');
    await consume(http, 'target');
    const targets = await eventually(async () => {
      const found = (await allKeys()).filter(({ key }) => /:cache:.*cached|:target$/.test(key));
      return found.length >= 2 && found;
    });
    for (const { master, key } of targets || []) {
      const before = await master.call('GET', key);
      const parts = key.split(':');
      for (const name of parts.map((_, index) => parts.slice(index).join(':'))) {
        await http.put(tallyPath(name), { value: 99, ttl_ms: MINUTE });
        await http.delete(tallyPath(name));
        await release(http, name, (await acquire(http, name)).body.token);
      }
      expect(await master.call('GET', key)).toBe(before);
    }
  });

  it('survives SCRIPT FLUSH, and then goes back to EVALSHA', async () => {
    const flush = () => Promise.all(masters.map((master) => master.call('SCRIPT', 'FLUSH')));
    const one = { op: 'add', name: 'flushed', amounts: [1], ttl_ms: MINUTE };
    await flush();
    expect((await batch(http, one, one)).body.results).toMatchObject([{ value: 1 }, { value: 2 }]);
    await flush();
    expect((await add(http, 'flushed', [1])).body.value).toBe(3);
    await consume(http, 'flushed');
    expect((await allKeys()).filter(({ key }) => key.endsWith(':flushed'))).toHaveLength(2);

    for (const master of masters) await master.call('CONFIG', 'RESETSTAT');
    await add(http, 'flushed', [1]);
    const stats = await Promise.all(masters.map((master) => master.call('INFO', 'commandstats')));
    expect(stats.join().match(/cmdstat_eval\w*/g)).toEqual(['cmdstat_evalsha']);
  });

  it('has left no key without an expiry', async () => {
    await Promise.all([add(http, 'last', [1]), consume(http, 'last'), acquire(http, 'last')]);
    const keys = await allKeys();
    expect(keys.length).toBeGreaterThan(1);
    for (const { master, key } of keys) {
      expect({ key, ttl: await master.call('PTTL', key) }).not.toMatchObject({ ttl: -1 });
    }
  });
});
