import { once } from 'node:events';
import { connect } from 'node:net';
import * as fc from 'fast-check';
import {
  concurrently,
  describeWith,
  eventually,
  HttpClient,
  increment,
  keyPath,
  LOOPBACK,
  mariadbStack,
  readCounter,
  setCounter,
  sql,
  startEdge,
  startPeers,
  startProxy,
  statusOf,
  warmEdge,
  type Edge,
  type Instance,
  type TcpProxy,
} from '../../support/index.js';

const CLOSE = { connection: 'close' };

describeWith(
  'mariadb',
  'redis',
  'nginx',
)('an edge of four workers', () => {
  let env, a: Instance, b: Instance, wire: TcpProxy, edge: Edge;

  beforeAll(async () => {
    env = await mariadbStack.create();
    [a, b] = await startPeers(env, env);
    wire = await startProxy(a.url);
    edge = await startEdge([wire], { WORKERS: '4', REDIS_URL: env.REDIS_URL });
  });

  async function warmed(key: string, value: number | string = 1) {
    await setCounter(b, key, value);
    return warmEdge(edge, keyPath(key));
  }

  it('is new on every connection after a write that went around it', async () => {
    await warmed('around', 0);
    for (let value = 1; value <= 20; value++) {
      await increment(b, 'around');
      const reads = Array.from({ length: 12 }, () => edge.http.get(keyPath('around'), CLOSE));
      const values = (await Promise.all(reads)).map(({ body }) => body.info_num);
      expect(new Set(values)).toEqual(new Set([value]));
    }
  });

  it('names each level in Cache-Status, and keeps its stamps to itself', async () => {
    expect((await warmed('levels')).headers['cache-status']).toBe('numinfo-edge; hit; detail=dict');
    const written = await increment(edge, 'levels');
    expect(written.headers['cache-status']).toBe('numinfo-edge; fwd=method');

    await eventually(async () => {
      await increment(b, 'levels');
      const { headers } = await readCounter(edge, 'levels');
      expect(headers['cache-status']).toMatch(/^numinfo; .+, numinfo-edge; fwd=stale; stored$/);
      expect(headers).not.toHaveProperty('numinfo-stamp');
    });
    const direct = await a.http.get(keyPath('levels'), { 'numinfo-edge': '0'.repeat(64) });
    expect(direct.headers).not.toHaveProperty('numinfo-stamp');
  });

  it('invalidates lists, sums, lookups and reads by id, and nothing unrelated', async () => {
    const { id } = (await warmed('game:1', 5)).body;
    const paths = ['?prefix=game:', '/sum?prefix=game:', '/lookup?key=game:1&key=x', `/${id}`].map(
      (rest) => `/v1/num-infos${rest}`,
    );
    for (const path of paths) await warmEdge(edge, path);
    await eventually(async () => {
      await increment(b, 'unrelated', { create: true });
      expect((await edge.http.get(paths[0])).level).toBe('dict');
    });

    await setCounter(b, 'game:1', 777_000);
    for (const path of paths) expect((await edge.http.get(path)).text).toContain('777000');
    await warmEdge(edge, keyPath('game:1'));
    await b.http.delete(keyPath('game:1'));
    expect((await readCounter(edge, 'game:1')).status).toBe(404);
  });

  it('forgets everything when the cache is invalidated', async () => {
    await warmed('by-hand');
    await sql(env.DATABASE_URL, "UPDATE num_info SET info_num = 9 WHERE info_key = 'by-hand'");
    await b.http.post('/v1/cache/invalidate');
    expect((await readCounter(edge, 'by-hand')).body.info_num).toBe(9);
  });

  it('gives the bytes and headers that the service gives, for any key and value', async () => {
    const keys = fc.stringMatching(/^[a-z][a-z%/?#+ "\\:é😀.]{0,12}$/u);
    const values = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n });
    const views = fc.constantFrom('', '?int64=string', '/badge.svg', '/');
    const property = fc.asyncProperty(keys, values, views, async (key, value, view) => {
      expect((await setCounter(edge, key, String(value))).text).toContain(`:${value}}`);
      const path = keyPath(key) + view;
      const [hit, direct] = [await warmEdge(edge, path), await a.http.get(path)];
      expect(hit.text).toBe(direct.text);
      const { date, 'keep-alive': _, 'cache-status': __, ...headers } = direct.headers;
      expect([date, _, __]).not.toContain(undefined);
      expect(hit.headers).toMatchObject(headers);
    });
    await fc.assert(property, { seed: 6, numRuns: 25, endOnFailure: true });
  });

  it('streams a watch that is asked by POST', async () => {
    await setCounter(b, 'posted', 1);
    const stream = await edge.http.open('POST', '/v1/num-infos/watch', { key: ['posted'] });
    let text = '';
    stream.on('data', (chunk) => (text += chunk));
    await setCounter(b, 'posted', 2);
    await eventually(() => text.includes('"info_num":2'));
    stream.destroy();
  });

  it('answers HEAD and conditional reads as the service does, warm and cold', async () => {
    const etag = String((await warmed('valid')).headers.etag);
    const bare = etag.slice(1, -1);
    const suffixed = [`"${bare}-gzip"`, `"x", W/"${bare};br"`, `"${bare}"-gzip`, `"${bare}gzip"`];
    const conditions = [
      ...[etag, `W/${etag}`, `"x", ${etag}`, bare, '*', '"x"', ...suffixed].map((tags) => ({
        'if-none-match': tags,
      })),
      { 'if-match': etag },
      { 'if-match': '"x"' },
      { 'if-unmodified-since': new Date(0).toUTCString() },
      { range: 'bytes=0-3' },
      { 'x-http-method-override': 'DELETE' },
    ];
    for (const method of ['GET', 'HEAD']) {
      for (const headers of conditions) {
        const ask = async ({ http }: Edge | Instance) => {
          const reply = await http.request(method, keyPath('valid'), undefined, headers);
          const { etag, 'cache-control': control, 'content-length': length } = reply.headers;
          return { headers, status: reply.status, etag, length, control, body: reply.body?.id };
        };
        await b.http.post('/v1/cache/invalidate');
        const expected = await ask(a);
        expect(await ask(edge)).toEqual(expected);
        await warmEdge(edge, keyPath('valid'));
        expect(await ask(edge)).toEqual(expected);
      }
    }
  });

  it('fills a key once, however many ask', async () => {
    await warmed('other');
    await setCounter(b, 'crowd', 3);
    await eventually(async () => {
      await b.http.post('/v1/cache/invalidate');
      const gate = wire.holdReply(/GET \S+crowd/);
      const replies = concurrently(40, 40, () => edge.http.get(keyPath('crowd'), CLOSE));
      await gate.reached;
      await warmEdge(edge, keyPath('other'));
      gate.release();
      const statuses = (await replies).map(({ headers }) => String(headers['cache-status']));
      expect(statuses.filter((status) => status.startsWith('numinfo;'))).toHaveLength(1);
    });
  });

  it('does not serve a fill that a write overtook', async () => {
    await warmed('overtaken');
    await increment(b, 'overtaken');
    const gate = wire.holdReply(/GET \S+overtaken/);
    const early = readCounter(edge, 'overtaken');
    await gate.reached;
    await eventually(async () => (await statusOf(a)).members === 3);
    await increment(b, 'overtaken');
    const late = readCounter(edge, 'overtaken');
    gate.release();
    await early;
    expect((await late).body.info_num).toBe(3);
    expect((await readCounter(edge, 'overtaken')).body.info_num).toBe(3);
  });

  it.each([{}, { accept: 'text/event-stream' }])(
    'passes events on at once: %j',
    async (headers) => {
      await setCounter(b, 'live', 1);
      const stream = await edge.http.open(
        'GET',
        '/v1/num-infos/watch?key=live',
        undefined,
        headers,
      );
      let text = '';
      stream.on('data', (chunk) => (text += String(chunk)));
      await eventually(() => text.includes('"info_num":1}'));
      await increment(edge, 'live');
      await eventually(() => text.includes('"info_num":2}'));
      stream.destroy();
      expect(stream.headers['content-type']).toBe('text/event-stream; charset=utf-8');
    },
  );

  it('passes large bodies both ways, and refuses what the service would', async () => {
    const name = 'n'.repeat(255);
    const operations = Array.from({ length: 1000 }, (_, n) => ({
      op: 'set',
      info_key: `bulk:${n}`,
      info_num: n,
      name,
    }));
    const done = await edge.http.post('/v1/num-infos/transactions', { operations });
    expect(done.body.items).toHaveLength(1000);
    const list = await warmEdge(edge, '/v1/num-infos?prefix=bulk:&limit=1000');
    expect(list.body.items).toEqual(done.body.items);
    const bundle = '/docs/swagger-ui-bundle.js';
    expect((await edge.http.get(bundle)).text === (await a.http.get(bundle)).text).toBe(true);

    const huge = await edge.http.put(keyPath('huge'), ' '.repeat(2 ** 20 + 1));
    expect([huge.status, huge.body.code]).toEqual([413, 'body_too_large']);
    const long = await new HttpClient(edge.url).get(keyPath('k'.repeat(20_000)));
    expect([long.status, long.body.code]).toEqual([400, 'invalid_request']);
    expect((await readCounter(edge, '../../../../x')).body.detail).toContain('../ segments');
  });

  it("does not take a read's body for the next request", async () => {
    await warmed('bodied');
    const inner = `DELETE ${keyPath('bodied')} HTTP/1.1\r\nhost: localhost\r\n\r\n`;
    const get = (key: string, rest: string) =>
      `GET ${keyPath(key)} HTTP/1.1\r\nhost: ${LOOPBACK}\r\n${rest}`;
    const withBody = `content-length: ${inner.length}\r\n\r\n${inner}`;
    const socket = connect(edge.port, LOOPBACK);
    let text = '';
    socket.on('data', (chunk) => (text += String(chunk)));
    socket.write(
      get('bodied', withBody) + get('none', withBody) + get('bodied', 'connection: close\r\n\r\n'),
    );
    await once(socket, 'close');
    expect(text.match(/(?<=HTTP\/1.1 )\d+/g)).toEqual(['400', '400', '200']);
  });

  it('logged no fault of its own', () => {
    expect(edge.output).not.toMatch(/\[error\].*lua|\[(alert|crit|emerg)\]/);
  });
});
