import * as fc from 'fast-check';
import { eventually, keyPath, stacks, untilLeased, type Reply } from '../../support/index.js';
import { BASE, bearer, PUBLIC, SECRET, startSite, type Site } from './site.js';

const LEAK = new RegExp(`${SECRET.name}|${SECRET.info_num}`);

/** All of an answer that should not depend on the path that gave it. */
function essence({ status, text, headers }: Reply) {
  const { date, 'cache-status': level, 'x-request-id': id, ...rest } = headers;
  return { status, text, headers: rest };
}

describe.each(stacks.slice(0, 2))('public reads on $name', (stack) => {
  let site: Site;

  beforeAll(async () => {
    const env = await stack.create();
    site = await startSite({ ...env, ...PUBLIC });
    if (env.REDIS_URL) await untilLeased({ http: site.owner });
  });

  it('serves every read within the prefixes, cold and warm alike', async () => {
    const paths = [
      keyPath('pub:a'),
      `${BASE}/${site.ids.open}`,
      `${BASE}?prefix=pub:&sort=-info_num`,
      `${BASE}/sum?prefix=pub:`,
      `${BASE}/lookup?key=pub:a&key=docs:none`,
      `${keyPath('pub:a')}/rank?prefix=pub:&around=100`,
      `${keyPath('pub:a')}/badge.svg`,
    ];
    for (const path of paths) {
      const cold = await site.http.get(path);
      expect([path, cold.status, cold.headers['cache-control']]).toEqual([path, 200, 'no-cache']);
      expect(cold.text).not.toMatch(LEAK);
      expect(essence(await site.http.get(path))).toEqual(essence(cold));
      expect((await site.owner.get(path)).text).toBe(cold.text);
    }
    expect((await site.http.get(`${BASE}/sum?prefix=pub:`)).body).toEqual({ sum: 3, count: 2 });
    expect((await site.http.get(keyPath('pub:none'))).status).toBe(404);
  });

  it('gives one refusal for all that is outside, whether it exists and is cached or not', async () => {
    const paths = [
      ...['private:a', 'private:none', 'public', 'PUB:a', 'vote:a'].flatMap((key) => [
        keyPath(key),
        `${keyPath(key)}/badge.svg`,
        `${keyPath(key)}/rank?prefix=${key}`,
        `${BASE}/lookup?key=pub:a&key=${key}`,
      ]),
      `${BASE}/${site.ids.hidden}`,
      `${BASE}/999999`,
      ...['', '?prefix=', '?prefix=pub', '?prefix=private:'].flatMap((query) => [
        BASE + query,
        `${BASE}/sum${query}`,
      ]),
      `${keyPath('pub:a')}/rank?around=5`,
      `${keyPath('pub:a')}/rank?prefix=pub&around=5`,
    ];
    const refusal = essence(await site.http.get(`${BASE}/watch?key=pub:a&key=private:a`));
    expect(refusal).toMatchObject({
      status: 401,
      headers: { 'www-authenticate': 'Bearer', 'cache-control': 'no-store' },
    });
    for (const path of paths) {
      const cold = await site.http.get(path);
      const { etag = '"none"' } = (await site.owner.get(path)).headers;
      const warm = await site.http.get(path);
      const guessed = await site.http.get(path, { 'if-none-match': etag });
      const missed = await site.http.get(path, { 'if-match': '"other"' });
      for (const reply of [cold, warm, guessed, missed]) {
        expect({ path, ...essence(reply) }).toEqual({ path, ...refusal });
        expect(reply.level).toBeUndefined();
      }
      expect((await site.http.request('HEAD', path)).status).toBe(401);
    }
  });

  it('follows a rename into and out of the prefixes, and a delete', async () => {
    const path = `${BASE}/${await site.put('docs:moving')}`;
    const statuses = async () => [
      (await site.http.get(path)).status,
      (await site.http.get(path)).status,
    ];
    expect(await statuses()).toEqual([200, 200]);
    await site.owner.patch(path, { info_key: 'private:moving' });
    expect(await statuses()).toEqual([401, 401]);
    await site.owner.patch(path, { info_key: 'docs:back' });
    expect(await statuses()).toEqual([200, 200]);
    await site.owner.delete(path);
    expect(await statuses()).toEqual([401, 401]);
  });

  it('tells a watcher only that a counter renamed out of sight is absent', async () => {
    await site.put('docs:watched');
    const stream = await site.http.open('GET', `${BASE}/watch?key=docs:watched`);
    let events = '';
    stream.setEncoding('utf8').on('data', (text) => (events += text));
    await eventually(() => events.includes('"info_num":0'));
    await site.owner.patch(keyPath('docs:watched'), { info_key: 'private:watched', ...SECRET });
    await eventually(() => events.includes('event: absent'));
    stream.destroy();
    expect(events).not.toMatch(LEAK);
    expect(events).not.toContain('private');
  });

  it('pages within the prefix, and takes no cursor of another listing', async () => {
    const page = `${BASE}?prefix=pub:&limit=1`;
    const { next_cursor } = (await site.http.get(page)).body;
    expect((await site.http.get(`${page}&cursor=${next_cursor}`)).body).toMatchObject({
      items: [{ info_key: 'pub:b' }],
      next_cursor: null,
    });
    const foreign = (await site.owner.get(`${BASE}?limit=1`)).body.next_cursor;
    expect((await site.http.get(`${page}&cursor=${foreign}`)).status).toBe(400);
    expect((await site.http.get(`${BASE}?limit=1&cursor=${foreign}`)).status).toBe(401);
  });

  it('shows nothing private for any spelling of a path and query', async () => {
    const name = fc
      .array(
        fc.constantFrom('pub', 'pub:', 'private:a', 'a', 'lic', ';', '%3A', '%25', '_', '%2F..%2F'),
        { maxLength: 3 },
      )
      .map((parts) => parts.join(''));
    const parameter = fc.oneof(
      name.map((text) => `prefix=${text}`),
      name.map((text) => `key=${text}`),
      fc.constantFrom('prefix=pub:', 'around=9', 'sort=-info_num', 'int64=string'),
    );
    const route = fc.oneof(
      fc.constantFrom('', '/sum', '/lookup', '/1', '/2', '/02', '/4/'),
      fc.tuple(name, fc.constantFrom('', '/rank', '/badge.svg')).map((p) => `/key/${p.join('')}`),
    );
    let secrets = 0;
    await fc.assert(
      fc.asyncProperty(route, fc.array(parameter, { maxLength: 2 }), async (path, query) => {
        const url = `${BASE}${path}?${query.join('&')}`;
        if (LEAK.test((await site.owner.get(url)).text)) secrets += 1;
        const reply = await site.http.get(url);
        expect(reply.status).toBeLessThan(500);
        expect(reply.text).not.toMatch(LEAK);
      }),
      { seed: 6, numRuns: 300 },
    );
    expect(secrets).toBeGreaterThan(5);
  });

  it('refuses a wrong key on a public route, cold and warm', async () => {
    for (const authorization of ['Bearer wrong', 'Basic b3duZXI=', '']) {
      const path = `${keyPath('pub:a')}/badge.svg?label=${authorization.length}`;
      expect((await site.http.get(path, { authorization })).status).toBe(401);
      expect((await site.http.get(path)).status).toBe(200);
      expect((await site.http.get(path, { authorization })).status).toBe(401);
    }
  });

  it('keeps every other route behind its key', async () => {
    const { paths } = (await site.http.get('/docs-json')).body;
    let refused = 0;
    for (const [template, item] of Object.entries<object>(paths)) {
      for (const [method, { security = [] }] of Object.entries(item)) {
        const isPublic = security.some((way: object) => Object.keys(way).length === 0);
        if (isPublic || !template.startsWith('/v1/')) continue;
        const path = template.replace('{id}', '1').replace(/\{\w+\}/, 'pub:likes:a');
        const { status } = await site.http.request(method.toUpperCase(), path);
        expect([method, path, status]).toEqual([method, path, 401]);
        refused += 1;
      }
    }
    expect(refused).toBeGreaterThan(8);
  });

  it('marks keyed answers private, even of public counters', async () => {
    const { headers } = await site.http.get(keyPath('pub:a'), bearer('reader'));
    expect(headers).toMatchObject({ 'cache-control': 'private, no-cache', vary: 'Authorization' });
  });
});
