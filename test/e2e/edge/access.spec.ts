import { Redis } from 'ioredis';
import { FORWARDING_HEADERS } from '../../../src/access/index.js';
import {
  defer,
  describeWith,
  eventually,
  Instance,
  keyPath,
  sqliteStack,
  startEdge,
  startInstance,
  startRedis,
  warmEdge,
  type Edge,
  type Reply,
} from '../../support/index.js';

const bearer = (secret: string) => ({ authorization: `Bearer ${secret}` });
const [ADMIN, READER] = [bearer('admin-secret'), bearer('reader-secret')];
const PAGE = 'https://blog.example';

const essence = ({ status, body, headers }: Reply) => ({
  status,
  body: status === 200 ? body : body?.code,
  headers: Object.entries(headers)
    .filter(([name]) => /^(access-control-|vary|cache-control|www-authenticate)/.test(name))
    .sort(),
});

/** Each caller in turn warms the edge, and none may get anything but the service's own answer. */
async function expectSameAnswers(
  edge: Edge,
  service: Instance,
  paths: string[],
  callers: object[],
) {
  for (const path of paths) {
    for (const caller of [...callers, ...callers]) {
      const headers = { host: 'localhost', ...caller };
      const expected = essence(await service.http.get(path, headers));
      const first = essence(await edge.http.get(path, headers));
      expect({ path, caller, ...first }).toEqual({ path, caller, ...expected });
      if (expected.status !== 200) continue;
      expect(essence(await warmEdge(edge, path, headers))).toEqual(expected);
    }
  }
}

describeWith('redis', 'nginx')('an edge before a service with keys', () => {
  let env, service: Instance, edge: Edge, redis: Redis;

  beforeAll(async () => {
    const { url } = await startRedis();
    redis = new Redis(url);
    defer(() => redis.disconnect());
    env = {
      ...(await sqliteStack.create()),
      REDIS_URL: url,
      API_KEYS: 'admin:admin-secret,read:reader-secret',
      PUBLIC_READ_PREFIXES: 'pub:',
      PUBLIC_INCREMENT_PREFIXES: 'pub:',
      PUBLIC_INCREMENT_LIMIT: '1/1h',
      PUBLIC_MAX_AGE_SECONDS: '30',
      CORS_ORIGINS: PAGE,
      TRUST_PROXY: 'loopback',
    };
    service = await startInstance(env);
    edge = await startEdge([service], { EDGE_API_KEY: 'admin-secret', REDIS_URL: url });
    for (const key of ['pub:a', 'secret'])
      await edge.http.put(keyPath(key), { info_num: 7 }, ADMIN);
  });

  it('gives each caller what the service would, warm or cold', async () => {
    const rests = ['/1', '/2', '', '?prefix=pub:', '/sum', '/lookup?key=pub:a&key=secret'];
    const paths = [
      ...['pub:a', 'secret'].flatMap((key) => [keyPath(key), `${keyPath(key)}/badge.svg`]),
      ...rests.map((rest) => `/v1/num-infos${rest}`),
    ];
    const origins = [{ origin: PAGE }, { origin: 'https://other.example' }];
    const strangers = [{}, bearer('wrong'), { authorization: '' }, ...origins];
    await expectSameAnswers(edge, service, paths, [ADMIN, READER, ...strangers]);
    expect((await edge.http.get(keyPath('secret'))).status).toBe(401);
    expect((await warmEdge(edge, keyPath('pub:a'))).headers['cache-control']).toMatch('max-age=30');
  });

  it('passes preflights on, and keeps CORS headers on a 304', async () => {
    const asking = { origin: PAGE, 'access-control-request-method': 'POST' };
    const preflight = await edge.http.request('OPTIONS', keyPath('pub:a'), undefined, asking);
    expect(preflight.headers['access-control-allow-origin']).toBe(PAGE);

    const { etag = '' } = (await warmEdge(edge, keyPath('pub:a'), { origin: PAGE })).headers;
    const headers = { origin: PAGE, 'if-none-match': etag };
    const again = await warmEdge(edge, keyPath('pub:a'), headers);
    expect(again.status).toBe(304);
    expect(essence(again)).toEqual(essence(await service.http.get(keyPath('pub:a'), headers)));
  });

  it('tells the service who is calling', async () => {
    const raise = async (address: string) => {
      const path = `${keyPath('pub:a')}/increment`;
      return (await edge.http.post(path, {}, { 'x-forwarded-for': address })).status;
    };
    const statuses = [await raise('192.0.2.1'), await raise('192.0.2.1'), await raise('192.0.2.2')];
    expect(statuses).toEqual([200, 429, 200]);
  });

  it('keeps no key in Redis, and takes nothing from there that was moved', async () => {
    await redis.flushall();
    await edge.http.post('/v1/cache/invalidate', undefined, ADMIN);
    const stored = async (path: string, headers: object) => {
      const before = await redis.keys('*:edge:*');
      await warmEdge(edge, path, headers);
      const [name] = await eventually(async () => {
        const added = (await redis.keys('*:edge:*')).filter((each) => !before.includes(each));
        return added.length > 0 && added;
      }).then((names) => names as string[]);
      return name;
    };
    const [keyed, open] = [
      await stored(keyPath('secret'), READER),
      await stored(keyPath('pub:a'), {}),
    ];
    expect(keyed + String(await redis.get(keyed))).not.toContain('reader-secret');

    await redis.copy(keyed, open, 'REPLACE');
    const second = await startEdge([service], {
      EDGE_API_KEY: 'admin-secret',
      REDIS_URL: env.REDIS_URL,
    });
    await warmEdge(second, '/v1/num-infos/sum', ADMIN);
    expect((await second.http.get(keyPath('pub:a'))).body.info_key).toBe('pub:a');
    expect((await second.http.get(keyPath('secret'), READER)).body.info_key).toBe('secret');
    await second.stop();
    expect(edge.output + second.output).not.toMatch(/(admin|reader)-secret/);
  });

  it('gets no lease with a lesser key, and says so', async () => {
    const lesser = await startEdge([service], { EDGE_API_KEY: 'reader-secret' });
    await eventually(() => lesser.output.includes('EDGE_API_KEY must be an admin secret'));
    const { headers } = await lesser.http.get(keyPath('secret'), READER);
    expect(headers['cache-status']).toMatch(/numinfo-edge; fwd=bypass$/);
    await lesser.stop();
  });

  async function restartWith(changes: object) {
    await service.stop();
    service = await new Instance(service.port, { ...env, ...changes }).start();
  }

  it('stops honouring a key or a public prefix that the service has lost', async () => {
    await warmEdge(edge, keyPath('secret'), READER);
    await warmEdge(edge, keyPath('pub:a'));
    await restartWith({ API_KEYS: 'admin:admin-secret', PUBLIC_READ_PREFIXES: 'else:' });
    await warmEdge(edge, keyPath('secret'), ADMIN);
    expect((await edge.http.get(keyPath('secret'), READER)).status).toBe(401);
    expect((await edge.http.get(keyPath('pub:a'))).status).toBe(401);
  });

  it('lets RATE_LIMIT count every read', async () => {
    await restartWith({ RATE_LIMIT: '3/1h' });
    await eventually(() => edge.output.includes('RATE_LIMIT is set'));
    const statuses: number[] = [];
    while (statuses.length < 5)
      statuses.push((await edge.http.get(keyPath('secret'), READER)).status);
    expect(statuses).toEqual([200, 200, 200, 429, 429]);
  });

  it('tells the service who is reading', async () => {
    const statuses: number[] = [];
    for (const host of [1, 1, 1, 1, 2]) {
      const from = { 'x-forwarded-for': `198.51.100.${host}` };
      statuses.push((await edge.http.get(keyPath('pub:a'), from)).status);
    }
    expect(statuses).toEqual([200, 200, 200, 429, 200]);
  });
});

describeWith('nginx')('an edge before a service without keys', () => {
  let service: Instance;

  beforeAll(async () => {
    service = await startInstance(await sqliteStack.create());
    await service.http.put(keyPath('a'), { info_num: 1 });
  });

  it('refuses other hosts and pages, warm or cold', async () => {
    await expectSameAnswers(
      await startEdge([service]),
      service,
      [keyPath('a')],
      [
        {},
        { host: 'rebound.example' },
        { origin: 'http://localhost' },
        { origin: 'http://localhost', host: 'localhost:81' },
        { origin: PAGE },
        { 'sec-fetch-site': 'cross-site', 'sec-fetch-mode': 'navigate' },
        { 'sec-fetch-site': 'cross-site', 'sec-fetch-mode': 'no-cors' },
      ],
    );
  });

  it('serves a local client, and refuses a proxy in front of it, warm or cold', async () => {
    const edge = await startEdge([service]);
    await warmEdge(edge, keyPath('a'));
    for (const name of FORWARDING_HEADERS) {
      const proxied = { [name]: '127.0.0.1' };
      const replies = [
        await edge.http.get(keyPath('a'), proxied),
        await edge.http.get(keyPath('cold'), proxied),
        await edge.http.delete(keyPath('a'), proxied),
      ];
      expect([name, ...replies.map(({ status }) => status)]).toEqual([name, 403, 403, 403]);
    }
    expect((await edge.http.put(keyPath('b'), { info_num: 1 })).status).toBe(201);
  });

  it('exposes nothing on another HOST, whatever key it is given', async () => {
    // The script does not know this spelling for loopback, so no port is opened to the network.
    const edge = await startEdge([service], { HOST: '127.1', EDGE_API_KEY: 'made-up' });
    await eventually(() => edge.output.includes('Without API_KEYS'));
    const local = { host: 'localhost' };
    expect((await edge.http.get(keyPath('a'), local)).status).toBe(403);
    expect((await edge.http.delete(keyPath('a'), local)).status).toBe(403);
  });
});
