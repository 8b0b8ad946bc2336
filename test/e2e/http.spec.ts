import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { defer, eventually, keyPath, LOOPBACK, startInstance } from '../support/index.js';
import { BASE, PUBLIC, startSite, type Site } from './public/site.js';

const PAGE = 'https://blog.example';
const OWNER = 'Authorization: Bearer owner\r\n';
const A = keyPath('pub:a');

const times = <Item>(length: number, make: (n: number) => Item) =>
  Array.from({ length }, (_, n) => make(n));

const head = (line: string, headers = '') => `${line} HTTP/1.1\r\nHost: a\r\n${headers}\r\n`;

let site: Site;

beforeAll(async () => {
  site = await startSite({ ...PUBLIC, CORS_ORIGINS: PAGE });
});

function send(bytes: string): Socket {
  const socket = connect(site.instance.port, LOOPBACK).on('error', () => undefined);
  defer(() => socket.destroy());
  socket.write(bytes);
  return socket;
}

async function evictions(): Promise<number> {
  const metrics = (await site.owner.get('/metrics')).text;
  return Number(/limit="buffers"} (\d+)/.exec(metrics)?.[1]);
}

describe('a header that the route would ignore', () => {
  const EVERYWHERE = {
    'If-Unmodified-Since': 'Sat, 01 Jan 2000 00:00:00 GMT',
    'X-HTTP-Method-Override': 'PURGE',
    'Content-Range': 'bytes 0-1/9',
  };
  const CONDITIONS = { 'If-Match': '"x"', 'If-None-Match': '"x"', 'Idempotency-Key': 'k' };

  it('is refused on every route, unless the route documents it or is a read', async () => {
    const { paths } = (await site.http.get('/docs-json')).body;
    const ignored = [];
    for (const [template, methods] of Object.entries<object>(paths)) {
      if (template.startsWith('/health/')) continue;
      for (const [method, { parameters }] of Object.entries(methods)) {
        const known = parameters.map(({ name }) => name);
        const reads = method === 'get' || /lookup|watch/.test(template);
        if (reads) known.push('If-None-Match', 'Idempotency-Key');
        for (const [name, value] of Object.entries({ ...EVERYWHERE, ...CONDITIONS })) {
          if (known.includes(name)) continue;
          const path = template.replace(/{\w+}/, '1');
          const { body } = await site.owner.request(method, path, undefined, { [name]: value });
          if (body?.field !== name) ignored.push(`${method} ${template} ${name}`);
        }
      }
    }
    expect(Object.keys(paths).length).toBeGreaterThan(15);
    expect(ignored).toEqual([]);
  });

  it.each([
    ['If-Match', 'POST', `${BASE}/transactions`],
    ['If-None-Match', 'PUT', '/v1/tallies/a'],
    ['Idempotency-Key', 'DELETE', '/v1/tallies/a'],
    ['If-Match', 'POST', '/v1/locks/a'],
  ])('includes %s on %s %s, after the key is checked', async (field, method, path) => {
    const headers = { [field]: '*' };
    expect((await site.owner.request(method, path, {}, headers)).body).toMatchObject({ field });
    expect((await site.http.request(method, path, {}, headers)).status).toBe(401);
  });

  it('is refused on a cached read too, as is a body', async () => {
    await site.owner.get(A);
    expect((await site.owner.get(A, { 'x-http-method-override': 'DELETE' })).status).toBe(400);
    expect((await site.owner.request('GET', A, { int64: 'string' })).body.field).toBe('body');
    expect((await site.owner.request('GET', A, {}, { 'idempotency-key': 'k' })).status).toBe(200);
  });
});

describe('routes', () => {
  it.each([
    ['GET', `${A}/increment`, 'POST'],
    ['GET', `${BASE}/transactions/?x=1`, 'POST'],
    ['DELETE', `${BASE}/sum`, 'GET, HEAD'],
    ['POST', A, 'GET, HEAD, PUT, PATCH, DELETE'],
    ['GET', '/v1/locks/a', 'POST'],
  ])('answer %s %s with 405', async (method, path, allow) => {
    expect(await site.owner.request(method, path)).toMatchObject({
      status: 405,
      headers: { allow },
      body: { code: 'method_not_allowed' },
    });
  });

  it.each([
    ['POST', '', { info_key: 'new:1' }],
    ['POST', '/?int64=string', { info_key: 'new:2' }],
    ['PUT', '/key/new%2F3', { info_num: 1 }],
    ['PUT', '/key/new:4/', { info_num: 1 }],
  ])('give a Location that keeps a path prefix: %s %s', async (method, rest, fields) => {
    const { headers, body } = await site.owner.request(method, BASE + rest, fields);
    const outside = `https://example.com/counters${BASE}`;
    expect(new URL(headers.location, outside + rest).href).toBe(`${outside}/${body.id}`);
  });

  it('draw a badge whatever is added to get past caches', async () => {
    const plain = await site.http.get(`${A}/badge.svg?color=red`);
    const busted = await site.http.get(`${A}/badge.svg?v=3&color=red&1700000000`);
    expect([busted.status, busted.text]).toEqual([200, plain.text]);
  });

  it('look up and watch as many of the longest keys as are allowed', async () => {
    const key = times(1000, (n) => `pub:${n + 1000}${'𝄞'.repeat(247)}`);
    await site.put(key[999], { info_num: 5 });
    const { items } = (await site.http.post(`${BASE}/lookup`, { key })).body;
    expect(items.map((item) => item?.info_num)).toEqual([...times(999, () => undefined), 5]);

    const stream = await site.http.open('POST', `${BASE}/watch`, { key: key.slice(900) });
    let events = '';
    stream.setEncoding('utf8').on('data', (chunk) => (events += chunk));
    await eventually(() => expect(events).toContain('"info_num":5}'));
    stream.destroy();
  });

  it('answer a POST that reads by its body, and keep a guest to public keys', async () => {
    const lookUp = (key: string) => site.http.post(`${BASE}/lookup`, { key: [key] });
    expect((await lookUp('pub:a')).body.items).toMatchObject([{ name: 'A' }]);
    expect((await lookUp('pub:b')).body.items).toMatchObject([{ name: 'B' }]);
    expect((await lookUp('private:a')).status).toBe(401);
    expect((await site.http.post(`${BASE}/watch`, { key: ['private:a'] })).status).toBe(401);
    expect((await site.http.get(`${BASE}/lookup`)).status).toBe(400);
  });
});

describe('a watch that cannot be served now', () => {
  it('is told to retry when it is shed, in a way that a page may read', async () => {
    const write = head(`PUT ${keyPath('shed')}`, `${OWNER}Content-Length: 14\r\n`);
    const watch = head(`GET ${BASE}/watch?key=pub:a`, `Origin: ${PAGE}\r\nConnection: close\r\n`);
    const answers = await text(send(`${write}{"info_num":1}${head('GET /').repeat(1000)}${watch}`));
    const last = answers.slice(answers.lastIndexOf('HTTP/1.1 '));
    expect(last).toMatch(
      /^HTTP\/1.1 200 .*text\/event-stream.*\r\nretry: \d+\n: unavailable\n\n$/s,
    );
    expect(last).toContain(`Access-Control-Allow-Origin: ${PAGE}`);
  });

  it('is told to wait out a rate limit', async () => {
    const { http } = await startInstance({ RATE_LIMIT: '1/1h' });
    expect((await http.get(`${BASE}/watch`)).status).toBe(400);
    const { status, text } = await http.get(`${BASE}/watch?key=a`);
    expect(status).toBe(200);
    expect(Number(/^retry: (\d+)/.exec(text)?.[1])).toBeGreaterThan(3_000_000);
  });
});

describe('buffers', () => {
  const MEGABYTE = 'Content-Length: 1000000\r\n';
  const unfinished = (line: string, headers = '') =>
    send(head(line, MEGABYTE + headers) + ' '.repeat(999_998));

  it.each([
    [401, `POST ${BASE}/transactions`, ''],
    [403, `POST ${BASE}/transactions`, 'Authorization: Bearer reader\r\n'],
    [404, 'POST /nowhere', ''],
  ])('hold no body that gets a %i', async (status, line, headers) => {
    const [answer] = await once(send(head(line, MEGABYTE + headers)), 'data');
    expect(String(answer)).toContain(`HTTP/1.1 ${status}`);
  });

  it("drop guests' stalled bodies, and not those of a caller with a key", async () => {
    await site.put('pub:likes:a');
    const increment = `${keyPath('pub:likes:a')}/increment`;
    const slow = unfinished(`POST ${increment}`, OWNER);
    const stalled = times(20, () => unfinished(`POST ${increment}`));
    const [refusal] = await Promise.any(stalled.map((socket) => once(socket, 'data')));
    expect(String(refusal)).toMatch(/^HTTP\/1.1 503 .*not_applied/s);

    expect((await site.http.post(increment, {})).body.info_num).toBe(1);
    slow.write('{}');
    expect(String(await once(slow, 'data'))).toContain('"info_num":2');
    for (const socket of stalled) socket.destroy();
  });

  it('drop a client that asks for much and reads nothing', async () => {
    const name = 'n'.repeat(255);
    const operations = times(1000, (n) => ({ op: 'set', info_key: `big:${n}`, info_num: 1, name }));
    await site.owner.post(`${BASE}/transactions`, { operations });
    const before = await evictions();
    send(head(`GET ${BASE}?prefix=big:&limit=1000`, OWNER).repeat(400));
    await eventually(async () => expect(await evictions()).toBe(before + 1));
  });

  it('bound pipelined requests over all connections', async () => {
    const lock = (body: string) =>
      head('POST /v1/locks/piped', `${OWNER}Content-Length: ${body.length}\r\n`) + body;
    await site.owner.post('/v1/locks/piped', { ttl_ms: 60_000 });
    const before = await evictions();
    const waiting = head('GET /', `Padding: ${'x'.repeat(15_000)}\r\n`).repeat(900);
    const sockets = times(5, () => send(lock('{"ttl_ms":1,"wait_ms":30000}') + waiting));
    await eventually(async () => expect(await evictions()).toBeGreaterThan(before));
    for (const socket of sockets) socket.destroy();
  });
});
