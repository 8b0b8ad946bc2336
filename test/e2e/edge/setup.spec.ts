import { chmodSync, cpSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  describeWith,
  Edge,
  EDGE_SCRIPT,
  eventually,
  freePort,
  increment,
  keyPath,
  LOOPBACK,
  readCounter,
  run,
  scratchDirectory,
  setCounter,
  sqliteStack,
  startEdge,
  startInstance,
  startRedis,
  startRedisCluster,
  startRedisSentinel,
  startTlsRedis,
  warmEdge,
  type Instance,
  type Reply,
} from '../../support/index.js';

describeWith(
  'nginx',
  'redis',
  'openssl',
)('starting the edge', () => {
  let service: Instance, longWait: Promise<Reply>, longFeed: Promise<Reply>;

  beforeAll(async () => {
    service = await startInstance(await sqliteStack.create());
    await setCounter(service, 'a', 1);
    // Begun here, so that the other tests run meanwhile.
    const { http } = await startEdge([service]);
    await http.post('/v1/locks/held', { ttl_ms: 10_500 });
    longWait = http.post('/v1/locks/held', { ttl_ms: 1, wait_ms: 25_000 });
    longFeed = http.get('/v1/num-infos/history?key=a&sort=at&wait_ms=6000');
  });

  it.each([
    ['PORT', '80x'],
    ['PORT', '65536'],
    ['WORKERS', '0'],
    ['CACHE_MEMORY_MB', '1\n2'],
    ['HOST', 'localhost:80'],
    ['HOST', 'a; b'],
    ['HOST', '127.1'],
    ['UPSTREAM', 'http://127.0.0.1:1'],
    ['UPSTREAM', '127.0.0.1'],
    ['UPSTREAM', ','],
    ['EDGE_API_KEY', 'two hunter2'],
    ['REDIS_URL', 'http://:hunter2@127.0.0.1:1'],
    ['REDIS_URL', 'redis://:hunter2%@127.0.0.1:1'],
    ['REDIS_URL', 'redis://:hunter2@127.0.0.1:1/one'],
    ['REDIS_URL', 'redis://:hunter2@127.0.0.1:1?tls=true'],
    ['REDIS_URL', 'redis+sentinel://:hunter2@127.0.0.1:1'],
  ])('names a bad %s, %j, and no secret', async (name, value) => {
    const UPSTREAM = `${LOOPBACK}:${service.port}`;
    const env = { PORT: String(await freePort()), UPSTREAM, [name]: value };
    const { code, output } = await run({ file: EDGE_SCRIPT, args: [], env });
    expect(code).toBe(1);
    expect(output).toMatch(new RegExp(`^${name} `));
    expect(output).not.toContain('hunter2');
  });

  it('takes settings with stray spaces, and a host name', async () => {
    const edge = await startEdge([], { UPSTREAM: ` localhost:${service.port}, `, WORKERS: '1\r' });
    expect((await warmEdge(edge, keyPath('a'))).body.info_num).toBe(1);
    await edge.stop();
  });

  it('follows a name whose address appears later', async () => {
    const bin = scratchDirectory();
    const answer = (lines: string) =>
      writeFileSync(join(bin, 'getent'), `#!/bin/sh\n${lines}\n`, { mode: 0o755 });
    answer('exit 2');
    const PATH = `${bin}:${process.env.PATH}`;
    const edge = await startEdge([], { UPSTREAM: `service:${service.port}`, PATH });
    expect((await increment(edge, 'a')).body.code).toBe('not_applied');
    answer(`echo ${LOOPBACK} STREAM`);
    expect((await warmEdge(edge, keyPath('a'))).body.info_num).toBe(1);
    expect(await edge.stop()).toBe(0);
  });

  it('runs as a user other than root, from a folder with any name', async () => {
    const folder = join(scratchDirectory(), "it's an edge");
    cpSync(dirname(EDGE_SCRIPT), folder, { recursive: true });
    chmodSync(dirname(folder), 0o755);
    const asNobody = ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'];
    const command = [...(process.getuid?.() === 0 ? asNobody : []), join(folder, 'start.sh')];
    const UPSTREAM = `${LOOPBACK}:${service.port}`;
    const edge = await new Edge(await freePort(), { UPSTREAM }, command).start();
    const padded = `{"info_num": 1${' '.repeat(200_000)}}`;
    expect((await edge.http.put(keyPath('a'), padded)).status).toBe(200);
    await warmEdge(edge, keyPath('a'));
    await edge.stop();
  });

  const redisUrls = {
    'a password and a database': async () => {
      const { address } = await startRedis(['--requirepass', 'p@ss+word']);
      return `redis://:p%40ss+word@${address}/3`;
    },
    TLS: () => startTlsRedis().then(({ url, caFile }) => `${url}?ssl_ca=${caFile}`),
    'a Unix socket': async () => {
      const socket = `${scratchDirectory()}/redis.sock`;
      chmodSync(dirname(socket), 0o711);
      await startRedis(['--unixsocket', socket, '--unixsocketperm', '666']);
      return `valkey+unix://${socket}?db=2`;
    },
    Sentinel: async () => (await startRedisSentinel()).url,
    Cluster: async () => (await startRedisCluster()).url,
  };

  it.each(Object.entries(redisUrls))('shares fresh answers in Redis with %s', async (_, start) => {
    const env = { REDIS_URL: await start(), WORKERS: '1' };
    const [first, second] = [await startEdge([service], env), await startEdge([service], env)];
    let serial = 0;
    for (let shared = 0; shared < 6; shared++) {
      const key = await eventually(async () => {
        const fresh = `shared:${serial++}`;
        await setCounter(service, fresh, 1);
        await warmEdge(first, keyPath(fresh));
        await warmEdge(first, `${keyPath(fresh)}/`);
        const { headers } = await readCounter(second, fresh);
        expect(headers['cache-status']).toBe('numinfo-edge; hit; detail=redis');
        return fresh;
      });
      await increment(service, key);
      expect((await second.http.get(`${keyPath(key)}/`)).body.info_num).toBe(2);
    }
    await Promise.all([first.stop(), second.stop()]);
  });

  it('lets a wait for a lock last longer than a write may', async () => {
    expect((await longWait).status).toBe(201);
  });

  it('lets a feed wait longer than a read may', async () => {
    expect(await longFeed).toMatchObject({ status: 200, body: { items: [] } });
  });
});
