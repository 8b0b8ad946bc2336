import {
  createDatabase,
  describeWith,
  eventually,
  increment,
  readCounter,
  setCounter,
  startInstance,
  startPeers,
  startProxy,
  startRedis,
  startRedisCluster,
  startRedisSentinel,
  startTlsRedis,
  statusOf,
  untilLeased,
  warm,
} from '../support/index.js';

/** Each instance sees at once what the other writes over a value that it holds in memory. */
async function expectFresh(a, b) {
  await increment(a, 'shared', { create: true });
  for (const [writer, reader] of [
    [a, b],
    [b, a],
  ]) {
    await warm(reader, 'shared');
    const written = await increment(writer, 'shared');
    expect(written.status).toBe(200);
    expect((await readCounter(reader, 'shared')).body).toEqual(written.body);
  }
}

/** Both hold leases, and what one loads the other finds in Redis, whichever slot it falls in. */
async function expectRedisInUse(a, b) {
  await untilLeased(a, b);
  const keys = [...'abcdefghij'];
  await Promise.all(keys.map((key) => setCounter(a, key, 7)));
  await eventually(async () => {
    await a.http.post('/v1/cache/invalidate');
    for (const key of keys) await readCounter(a, key);
    for (const key of keys) {
      expect(await readCounter(b, key)).toMatchObject({ level: 'redis', body: { info_num: 7 } });
    }
  });
  await expectFresh(a, b);
}

describeWith('mariadb', 'redis')('Redis', () => {
  let peers = [];

  async function startPair(settings) {
    const env = { DATABASE_URL: await createDatabase(), ...settings };
    return (peers = await startPeers(env, env));
  }

  describe('as a single server', () => {
    let redis, wire, a, b;

    beforeAll(async () => {
      const DATABASE_URL = await createDatabase();
      redis = await startRedis();
      wire = await startProxy(redis.url);
      [a, b] = await Promise.all(
        [wire, redis].map(({ url }) => startInstance({ DATABASE_URL, REDIS_URL: url })),
      );
    });
    beforeEach(() => expectRedisInUse(a, b));
    afterAll(() => Promise.all([a.kill(), b.kill()]));

    it("may silently drop one instance's messages", async () => {
      wire.blackHole(/subscribe/i);
      await expectFresh(a, b);
      wire.restore();
    });

    it('may close a socket in the middle of a command', async () => {
      const dropped = wire.dropReply(/mid-command/);
      expect((await readCounter(a, 'mid-command')).status).toBe(404);
      await dropped;
      await expectFresh(a, b);
    });

    it.each([
      ['freeze', 'thaw'],
      ['kill', 'start'],
    ])('may %s: memory keeps serving, and Redis is used again afterwards', async (fail, mend) => {
      await redis[fail]();
      expect((await readCounter(a, `cold-${fail}`)).status).toBe(404);
      await expectFresh(a, b);
      await eventually(async () =>
        expect(await statusOf(a)).toMatchObject({ mode: 'fenced', breaker: 'open' }),
      );
      await expectFresh(a, b);

      await redis[mend]();
      await expectRedisInUse(a, b);
    });
  });

  describe('in other forms', () => {
    afterEach(() => Promise.all(peers.map((peer) => peer.kill())));

    it('may fail again while the revision bus subscribes anew', async () => {
      const wire = await startProxy((await startRedis()).url);
      const [a] = await startPeers({ DATABASE_URL: await createDatabase(), REDIS_URL: wire.url });
      wire.cut();
      wire.restore();
      await wire.dropReply(/subscribe/i);
      await wire.dropReply(/subscribe/i);
      await untilLeased(a);
      expect(a.running).toBe(true);
    }, 30_000);

    it('may be down when the service starts', async () => {
      const redis = await startRedis();
      await redis.kill();
      const env = { DATABASE_URL: await createDatabase(), REDIS_URL: redis.url };
      const [a, b] = (peers = await Promise.all([startInstance(env), startInstance(env)]));
      expect((await a.http.get('/health/ready')).status).toBe(200);
      await expectFresh(a, b);

      await redis.start();
      await expectRedisInUse(a, b);
    });

    describeWith('openssl')('over TLS', () => {
      it('is used only where its certificate is trusted', async () => {
        const { url, caFile, server } = await startTlsRedis();
        const wary = await startInstance({ DATABASE_URL: await createDatabase(), REDIS_URL: url });
        await eventually(
          () => server.output.includes('Error accepting') || wary.output.includes('certificate'),
        );
        expect((await statusOf(wary)).mode).toBe('fenced');
        await wary.kill();

        const [a, b] = await startPair({ REDIS_URL: url, NODE_EXTRA_CA_CERTS: caFile });
        await expectRedisInUse(a, b);
      });
    });

    it('may fail over under Sentinel, with no restart of the service', async () => {
      const { url, master } = await startRedisSentinel();
      const [a, b] = await startPair({ REDIS_URL: url });
      await expectRedisInUse(a, b);

      const old = await master();
      await old.kill();
      await expectFresh(a, b);
      await eventually(async () => (await master()) !== old);
      await expectRedisInUse(a, b);
    });

    it('may be a Cluster, and lose a node', async () => {
      const { url, nodes } = await startRedisCluster();
      const [a, b] = await startPair({ REDIS_URL: url });
      await expectRedisInUse(a, b);

      await nodes[0].kill();
      await expectFresh(a, b);
      await nodes[0].start();
      await expectRedisInUse(a, b);
    });
  });
});
