import {
  increment,
  keyPath,
  readCounter,
  stacks,
  startInstance,
  type Env,
} from '../../support/index.js';
import { bearer, PUBLIC, SECRET, startSite, type Site } from './site.js';

const INT64_MAX = '9223372036854775807';

describe.each(stacks.slice(0, 2))('public increments on $name', (stack) => {
  let env: Env;
  let site: Site;
  let visitors = 0;

  const visitor = () => ({ 'x-forwarded-for': `198.51.100.${String((visitors += 1))}` });
  const valueOf = async (key: string) => (await site.owner.get(keyPath(key))).body.info_num;

  beforeAll(async () => {
    env = { ...(await stack.create()), ...PUBLIC, TRUST_PROXY: 'loopback' };
    site = await startSite(env);
  });

  it('adds 1, however that is spelt, and for a read key too', async () => {
    await site.put('pub:likes:one');
    const path = `${keyPath('pub:likes:one')}/increment`;
    const bodies = [undefined, {}, { by: 1 }, { by: '1', create: false }];
    for (const [index, body] of bodies.entries()) {
      expect((await site.http.post(path, body)).body.info_num).toBe(index + 1);
    }
    expect((await site.http.post(path, {}, bearer('reader'))).body.info_num).toBe(5);
    expect((await readCounter(site, 'pub:likes:one')).body.info_num).toBe(5);
  });

  it('refuses all else and changes nothing', async () => {
    const key = 'pub:likes:fixed';
    await site.put(key);
    const bodies = [{ by: 2 }, { by: 0 }, { by: -1 }, { create: true }, { max: 5 }, { min: 0 }];
    const refused = await Promise.all([
      ...bodies.map((body) => increment(site, key, body)),
      increment(site, key, {}, { 'if-match': '*' }),
      increment(site, key, {}, { 'if-none-match': '"x"' }),
      increment(site, key, {}, bearer('wrong')),
      increment(site, 'pub:a'),
      increment(site, 'private:a'),
      increment(site, 'private:none'),
    ]);
    expect(refused.map((reply) => reply.status)).toEqual(refused.map(() => 401));
    expect((await increment(site, key, { by: 2 }, bearer('reader'))).status).toBe(403);
    expect((await increment(site, 'private:a', {}, bearer('reader'))).status).toBe(403);
    expect((await increment(site, 'pub:likes:none')).status).toBe(404);
    const values = await Promise.all([key, 'pub:a', 'private:a', 'pub:likes:none'].map(valueOf));
    expect(values).toEqual([0, 1, SECRET.info_num, undefined]);
  });

  it('does not show a counter that may be raised but not read', async () => {
    await site.put('vote:yes', SECRET);
    for (const replayed of [undefined, 'true']) {
      const { status, body, headers } = await increment(
        site,
        'vote:yes',
        {},
        { 'idempotency-key': 'v' },
      );
      expect({ status, body }).toEqual({ status: 200, body: { info_key: 'vote:yes' } });
      expect([headers.etag, headers['idempotent-replayed']]).toEqual([undefined, replayed]);
    }
    expect(await valueOf('vote:yes')).toBe(SECRET.info_num + 1);

    await site.put('vote:full', { info_num: INT64_MAX });
    const full = await increment(site, 'vote:full');
    expect(full.body.code).toBe('overflow');
    expect(full.text).not.toMatch(/current|92233/);
  });

  it("keeps guests' idempotency keys apart from those of callers with keys", async () => {
    const key = 'pub:likes:once';
    await site.put(key);
    const send = async (http: Site['http'], idempotencyKey: string) => {
      const reply = await increment(
        { http },
        key,
        {},
        { 'idempotency-key': idempotencyKey, ...visitor() },
      );
      return [reply.body.info_num ?? reply.status, reply.headers['idempotent-replayed']];
    };
    const long = 'k'.repeat(255);
    expect(await send(site.owner, 'first')).toEqual([1, undefined]);
    expect(await send(site.http, 'first')).toEqual([2, undefined]);
    expect(await send(site.http, long)).toEqual([3, undefined]);
    expect(await send(site.owner, long)).toEqual([4, undefined]);
    expect(await send(site.http, 'first')).toEqual([2, 'true']);
    expect(await send(site.owner, 'first')).toEqual([1, 'true']);
    expect(await send(site.owner, 'guest\tfirst')).toEqual([400, undefined]);
  });

  it('lets an address add 60 a minute, over all instances, and limits nobody else', async () => {
    const key = 'pub:likes:flood';
    await site.put(key);
    const other = env.REDIS_URL ? await startInstance(env) : site;
    const flooder = visitor();
    const replies = await Promise.all(
      Array.from({ length: 80 }, (_, n) => increment(n % 2 ? site : other, key, {}, flooder)),
    );
    const refused = replies.filter((reply) => reply.status !== 200);
    expect(refused.map((reply) => reply.body.code)).toEqual(Array(20).fill('rate_limited'));
    expect(Number(refused[0]?.headers['retry-after'])).toBeGreaterThan(0);
    expect(await valueOf(key)).toBe(60);

    expect((await increment(site, key, {}, visitor())).status).toBe(200);
    expect((await increment({ http: site.owner }, key, {}, flooder)).status).toBe(200);
    expect((await site.http.get(keyPath(key), flooder)).status).toBe(200);
  });
});
