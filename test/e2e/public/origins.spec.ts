import { increment, keyPath, startInstance } from '../../support/index.js';
import { BASE, PUBLIC, startSite, type Site } from './site.js';

const FRIEND = { origin: 'https://app.example' };

describe('without API_KEYS, with CORS_ORIGINS naming one origin and *', () => {
  let site: Site;

  beforeAll(async () => {
    site = await startSite({
      ...PUBLIC,
      API_KEYS: undefined,
      CORS_ORIGINS: 'HTTPS://App.example:443/, *',
    });
    await site.put('pub:likes:a');
  });

  it('trusts the named origin, but only on a loopback Host', async () => {
    expect((await site.http.put(keyPath('private:b'), { info_num: 1 }, FRIEND)).status).toBe(201);
    expect((await site.http.get(keyPath('private:b'), FRIEND)).status).toBe(200);
    const rebound = { ...FRIEND, host: 'app.example' };
    expect((await site.http.get(keyPath('private:b'), rebound)).status).toBe(403);
  });

  it.each<Record<string, string>>([
    { origin: 'https://other.example' },
    { origin: 'https://app.example.other.example' },
    { origin: 'http://app.example' },
    { origin: 'null' },
    { origin: '*' },
    { host: 'other.example' },
    { 'sec-fetch-site': 'cross-site', 'sec-fetch-mode': 'no-cors' },
  ])('confines %j to the public prefixes', async (stranger) => {
    const { http } = site;
    expect((await http.get(keyPath('private:a'))).status).toBe(200);
    const refused = await Promise.all([
      http.get(keyPath('private:a'), stranger),
      http.get(`${keyPath('private:a')}/badge.svg`, stranger),
      http.get(`${BASE}/${site.ids.hidden}`, stranger),
      http.get(BASE, stranger),
      http.get('/v1/status', stranger),
      http.put(keyPath('pub:likes:a'), { info_num: 9 }, stranger),
      http.delete(keyPath('pub:a'), stranger),
      increment(site, 'private:a', {}, stranger),
      increment(site, 'pub:likes:a', { by: 2 }, stranger),
    ]);
    expect(refused.map((reply) => reply.status)).toEqual(refused.map(() => 403));
    expect((await http.get(keyPath('pub:a'), stranger)).status).toBe(200);
    expect((await increment(site, 'pub:likes:a', {}, stranger)).status).toBe(200);
  });

  it("does not offer the local user's answers to pages", async () => {
    const { headers } = await site.http.get(keyPath('private:a'));
    expect([headers.vary, headers['access-control-allow-origin']]).toEqual(['Origin', undefined]);
  });

  it('lets a page see errors and streams, and answers preflights', async () => {
    const replies = [
      await site.http.get('/nowhere', FRIEND),
      await site.http.get(`${BASE}/key/%`, FRIEND),
      await site.http.post(BASE, '{', FRIEND),
      await site.http.request('HEAD', `${BASE}/watch?key=pub:a`, undefined, FRIEND),
      await site.http.request('OPTIONS', keyPath('a'), undefined, {
        ...FRIEND,
        'access-control-request-method': 'PATCH',
        'access-control-request-headers': 'if-match',
      }),
    ];
    expect(replies.map((reply) => reply.status)).toEqual([404, 400, 400, 200, 204]);
    for (const { headers } of replies) expect(headers['access-control-allow-origin']).toBe('*');
    expect(replies[4].headers).toMatchObject({
      'access-control-allow-methods': expect.stringContaining('PATCH'),
      'access-control-allow-headers': 'if-match',
    });
  });
});

it('lets * alone open nothing', async () => {
  const { http } = await startInstance({ CORS_ORIGINS: '*' });
  await http.put(keyPath('a'), { info_num: 1 });
  expect((await http.get(keyPath('a'))).status).toBe(200);
  expect((await http.get(keyPath('a'), FRIEND)).status).toBe(403);
  expect((await increment({ http }, 'a', {}, FRIEND)).status).toBe(403);
});
