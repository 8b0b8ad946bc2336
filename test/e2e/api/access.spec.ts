import { sqliteStack, stacks } from '../../support/index.js';
import { api, bearer, COUNTERS, create, deploy, problem, rows, site } from './site.js';

const SCOPES = ['read', 'write', 'admin'];
const A = `${COUNTERS}/key/a`;

describe.each(stacks)('API keys on $name', (stack) => {
  deploy(stack, 'keyed');

  it.each([
    ['read', 'GET', A, undefined],
    ['read', 'GET', COUNTERS, undefined],
    ['read', 'GET', `${COUNTERS}/sum`, undefined],
    ['read', 'GET', `${COUNTERS}/lookup?key=a`, undefined],
    ['read', 'GET', `${A}/rank`, undefined],
    ['write', 'POST', COUNTERS, { info_key: 'b' }],
    ['write', 'PUT', A, { info_num: 1 }],
    ['write', 'PATCH', A, { info_num: 1 }],
    ['write', 'DELETE', A, undefined],
    ['write', 'POST', `${A}/increment`, {}],
    [
      'write',
      'POST',
      `${COUNTERS}/transactions`,
      { operations: [{ op: 'delete', info_key: 'a' }] },
    ],
    ['admin', 'DELETE', `${COUNTERS}?prefix=a`, undefined],
    ['admin', 'GET', '/v1/status', undefined],
    ['admin', 'POST', '/v1/cache/invalidate', undefined],
  ])('needs scope %s for %s %s, cached or not', async (scope, method, path, body) => {
    await create('a');
    const before = await rows();
    const send = (headers) => site.keyed.http.request(method, path, body, headers);
    if (method === 'GET') await send(bearer('admin'));

    for (const headers of [{}, bearer('wrong'), { authorization: 'Bearer' }]) {
      const answer = await send(headers);
      expect(answer).toMatchObject(problem(401, 'unauthorized'));
      expect(answer.headers['www-authenticate']).toMatch(/^Bearer/);
    }
    for (const lesser of SCOPES.slice(0, SCOPES.indexOf(scope))) {
      expect(await send(bearer(lesser))).toMatchObject(problem(403, 'forbidden'));
    }
    expect(await rows()).toEqual(before);
    expect((await send(bearer(scope))).status).toBeLessThan(300);
  });

  it('needs a key to watch, and none for health and docs', async () => {
    expect((await site.keyed.http.get(`${COUNTERS}/watch?key=a`)).status).toBe(401);
    for (const path of ['/health/live', '/health/ready', '/docs', '/docs-json']) {
      expect((await site.keyed.http.get(path)).status).toBe(200);
    }
  });

  it('lets a write key read, and marks the answer private', async () => {
    await create('a');
    const { status, headers } = await api.get('/key/a', bearer('write'));
    expect(status).toBe(200);
    expect(headers['cache-control'].split(', ').sort()).toEqual(['no-cache', 'private']);
  });

  it('with keys, answers to any host name', async () => {
    expect((await api.get('', { host: 'counters.example' })).status).toBe(200);
  });
});

// These are decided from headers alone, so one engine is enough.
describe('an instance without API keys', () => {
  deploy(sqliteStack, 'open');

  it.each([
    { origin: 'https://elsewhere.example' },
    { origin: 'http://127.0.0.1:1' },
    { origin: 'null' },
    { host: 'elsewhere.example' },
    { 'x-forwarded-for': '127.0.0.1' },
    { 'x-real-ip': '192.0.2.1' },
    { forwarded: 'for=192.0.2.1' },
    { via: '1.1 proxy' },
    { host: 'localhost.elsewhere.example', origin: 'http://localhost.elsewhere.example' },
  ])('with no keys, refuses a request that carries %j', async (headers) => {
    await create('a');
    await api.get('/key/a');
    expect(await api.get('/key/a', headers)).toMatchObject(problem(403, 'forbidden'));
    expect(await api.post('/key/a/increment', '', headers)).toMatchObject(
      problem(403, 'forbidden'),
    );
    expect(await rows()).toMatchObject([{ info_num: '0' }]);
  });

  it.each(['127.0.0.1', 'localhost', '[::1]'])('serves its own pages at %s', async (name) => {
    await create('a');
    const host = `${name}:${site.open.port}`;
    const answer = await api.post('/key/a/increment', {}, { host, origin: `http://${host}` });
    expect(answer.status).toBe(200);
  });
});
