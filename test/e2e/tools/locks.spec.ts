import { setTimeout as sleep } from 'node:timers/promises';
import {
  COMMIT,
  connectAny,
  createDatabase,
  describeWith,
  eventually,
  sqliteStack,
  startInstance,
  startProxy,
  startRedis,
  startRedisSentinel,
  type HttpClient,
  type Instance,
} from '../../support/index.js';
import { acquire, extend, lockPath, MINUTE, problem, release, tallyPath } from './routes.js';

/** From a grant's arrival to the sending of its release: a span in which the lock was surely held. */
interface Hold {
  fence: number;
  fromMs: number;
  toMs: number;
}

function violationsIn(holds: Hold[]): string[] {
  const ordered = holds.toSorted((left, right) => left.fromMs - right.fromMs);
  return ordered
    .slice(1)
    .flatMap((hold, index) => [
      ...(hold.fromMs < ordered[index].toMs ? [`two holders at fence ${hold.fence}`] : []),
      ...(hold.fence <= ordered[index].fence ? [`fence ${hold.fence} did not rise`] : []),
    ]);
}

it('checks holds for overlaps and for fences that do not rise', () => {
  const first = { fence: 2, fromMs: 0, toMs: 10 };
  expect(violationsIn([first, { fence: 3, fromMs: 11, toMs: 20 }])).toEqual([]);
  expect(violationsIn([first, { fence: 2, fromMs: 9, toMs: 20 }])).toHaveLength(2);
});

describeWith('mariadb', 'redis')('locks', () => {
  it('have one holder and rising fences while Redis is flushed, restarted and failed over', async () => {
    const redis = await startRedisSentinel();
    const env = { DATABASE_URL: await createDatabase(), REDIS_URL: redis.url };
    const instances = await Promise.all([1, 2, 3].map(() => startInstance(env)));
    const holds: Hold[] = [];
    const winners = new Set<Instance>();
    let running = true;

    async function contend(instance: Instance, wait_ms: number) {
      while (running) {
        const { status, body } = await acquire(instance.http, 'prize', { wait_ms });
        const fromMs = performance.now();
        expect([201, 409]).toContain(status);
        await sleep(10); // The holder's work, or the loser's pause. Any order must pass.
        if (status !== 201) continue;
        holds.push({ fence: body.fence, fromMs, toMs: performance.now() });
        winners.add(instance);
        expect((await release(instance.http, 'prize', body.token)).status).toBe(200);
      }
    }
    const progress = (grants = 15) => {
      const goal = holds.length + grants;
      return eventually(() => holds.length >= goal);
    };
    const reconnected = () =>
      eventually(async () => {
        const replies = await Promise.all(instances.map(({ http }) => http.get(tallyPath('none'))));
        return replies.every(({ status }) => status === 404);
      });

    async function disturb() {
      const [first, second] = redis.nodes;
      for (let round = 0; round < 30; round++) {
        await first.call('FLUSHALL');
        await progress(1);
      }
      await first.kill();
      await progress();
      await eventually(async () => (await redis.master()) === second);
      await reconnected();
      await progress();
      await second.kill();
      await progress();
      await second.start();
      await second.call('REPLICAOF', 'NO', 'ONE');
      await reconnected();
      await progress();
    }

    const { token } = (await acquire(instances[0].http, 'kept')).body;
    await Promise.all([
      disturb().finally(() => (running = false)),
      ...instances.flatMap((instance) => [contend(instance, 0), contend(instance, 500)]),
    ]);
    expect(violationsIn(holds)).toEqual([]);
    expect(winners.size).toBeGreaterThan(1);
    expect((await acquire(instances[1].http, 'kept')).status).toBe(409);
    expect((await extend(instances[2].http, 'kept', token)).status).toBe(200);
  });

  describe('with no Redis, on two instances', () => {
    let proxy: Awaited<ReturnType<typeof startProxy>>;
    let a: HttpClient;
    let b: HttpClient;

    beforeAll(async () => {
      const url = await createDatabase();
      proxy = await startProxy(url);
      const start = async (DATABASE_URL: string) => (await startInstance({ DATABASE_URL })).http;
      [a, b] = await Promise.all([start(proxy.url), start(url)]);
    });

    it('refuse the slower of two who both saw no row', async () => {
      const gate = proxy.holdRequest(COMMIT);
      const slow = acquire(a, 'race');
      await gate.reached;
      expect((await acquire(b, 'race')).status).toBe(201);
      gate.release();
      expect(await slow).toMatchObject(problem(409, 'lock_held'));
    });

    it('free a grant whose commit was not confirmed', async () => {
      void proxy.dropReply(COMMIT);
      expect(await acquire(a, 'unsure')).toMatchObject(problem(503, 'outcome_unknown'));
      expect((await acquire(b, 'unsure', { wait_ms: 20_000 })).status).toBe(201);
    });

    it('free a grant whose client has hung up', async () => {
      const gate = proxy.holdReply(COMMIT);
      const client = new AbortController();
      const body = JSON.stringify({ ttl_ms: 10 * MINUTE });
      const asked = fetch(a.url + lockPath('gone'), {
        method: 'POST',
        body,
        signal: client.signal,
      });
      await gate.reached;
      client.abort();
      await expect(asked).rejects.toThrow('abort');
      await a.get('/health/live');
      gate.release();
      expect((await acquire(b, 'gone', { wait_ms: 20_000 })).status).toBe(201);
    });

    it('are not granted while the database is down', async () => {
      proxy.cut();
      expect(await acquire(a, 'down')).toMatchObject(problem(503, 'not_applied'));
      proxy.restore();
      await eventually(async () => (await acquire(a, 'down')).status === 201);
    });
  });
});

describeWith('redis')('the gate in Redis', () => {
  it('turns a contender away without the database', async () => {
    const env = await sqliteStack.create();
    const redis = await startRedis();
    const { http } = await startInstance({ ...env, REDIS_URL: redis.url });
    const query = await connectAny(env.DATABASE_URL);
    const key = await eventually(async () => {
      await acquire(http, 'busy');
      const [found] = (await redis.call('KEYS', '*:lock:busy')) as string[];
      return found ?? false;
    });
    expect(await redis.call('PTTL', key)).toBeLessThanOrEqual(1000);

    await redis.call('SET', key, 1);
    await query('DELETE FROM lock_grant');
    expect((await acquire(http, 'busy')).status).toBe(409);
    await redis.call('DEL', key);
    expect((await acquire(http, 'busy')).status).toBe(201);
  });
});

it('keeps grants over a crash, stores no token, and prunes expired rows', async () => {
  const env = await sqliteStack.create();
  const instance = await startInstance(env);
  const { token } = (await acquire(instance.http, 'kept')).body;
  await acquire(instance.http, 'brief', { ttl_ms: 1 });
  await instance.kill();
  await instance.start();

  const query = await connectAny(env.DATABASE_URL);
  const rows = () => query('SELECT name, holder FROM lock_grant');
  const kept = { name: 'kept', holder: expect.not.stringContaining(token) };
  await eventually(async () => expect(await rows()).toEqual([kept]));
  expect((await acquire(instance.http, 'kept')).status).toBe(409);
  expect((await release(instance.http, 'kept', token)).status).toBe(200);
});
