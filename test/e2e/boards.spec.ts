import { encodeTags } from '#cache';
import { prefixesOf, prefixTag, targetTag } from '../../src/num-info/keys.js';
import { Random } from '../robustness/random.js';
import {
  connectAny,
  eventually,
  increment,
  keyPath,
  metricsOf,
  setCounter,
  stacks,
  startInstance,
  startPeers,
} from '../support/index.js';
import { leaderboard } from '../support/leaderboard.js';

const COUNTERS = '/v1/num-infos';
const VALUES = [0, 0, 1, 1, 2, -1, 2n ** 53n, 2n ** 53n + 1n, 2n ** 63n - 1n, -(2n ** 63n)].map(
  String,
);
const KEYS = ['g:', 'g:eu:', 'h:'].flatMap((prefix) => [...'abcdé😀'].map((end) => prefix + end));
const PREFIXES = ['', 'g:', 'g:eu:', 'g:e'];

const ask = ({ http }, path: string, query) => {
  const given = Object.entries({ ...query, int64: 'string' }).filter(([, it]) => it !== undefined);
  return http.get(`${path}?${new URLSearchParams(given)}`);
};

const gauge = async (instance, name: string) => (await metricsOf(instance))[`numinfo_${name}`];

/** No two questions are the same, so only a board can answer from memory. */
let asked = 0;
const isIndexed = async (instance, prefix: string) =>
  (await ask(instance, COUNTERS, { prefix, sort: 'info_num', offset: 1e6 + asked++ })).level ===
  'memory';
const untilIndexed = (instance, ...prefixes: string[]) =>
  Promise.all(prefixes.map((prefix) => eventually(() => isIndexed(instance, prefix))));

async function deploy(stack, ...settings) {
  const env = await stack.create();
  const instances = await startPeers(...settings.map((each) => ({ ...env, ...each })));
  const query = await connectAny(env.DATABASE_URL);
  const invalidate = () => instances[0].http.post('/v1/cache/invalidate');
  const fill = async (prefix: string, count: number) => {
    const rows = Array.from({ length: count }, (_, n) => `('', '${prefix}${n}', ${n % 100})`);
    await query(`INSERT INTO num_info (name, info_key, info_num) VALUES ${rows.join()}`);
    await invalidate();
  };
  const table = async (prefix: string) => {
    const rows = await query(
      'SELECT id, name, info_key, CAST(info_num AS CHAR) AS info_num FROM num_info',
    );
    return rows
      .filter((row) => String(row.info_key).startsWith(prefix))
      .map((row) => ({ ...row, id: Number(row.id) }));
  };
  return { env, instances, query, invalidate, fill, table };
}

/** Asks a random page, rank and sum of each instance, and holds them against the rows. */
async function compare(instances, rows, prefix: string, random: Random) {
  const [sort, ties] = [
    random.pick(['info_num', '-info_num']),
    random.pick([undefined, 'id', 'shared']),
  ];
  const [limit, offset, around] = [
    1 + random.below(4),
    random.below(rows.length + 1),
    random.below(4),
  ];
  const key = random.pick([...rows.map((row) => row.info_key), `${prefix}none`]);
  const { items, rankOf } = leaderboard(rows, sort, ties);
  const sum = String(rows.reduce((total, row) => total + BigInt(row.info_num), 0n));
  const check = async (instance) => {
    const page = (await ask(instance, COUNTERS, { prefix, sort, ties, limit, offset })).body;
    const cursor = page.next_cursor;
    const next =
      cursor && (await ask(instance, COUNTERS, { prefix, sort, ties, limit, cursor })).body;
    expect([...page.items, ...(next?.items ?? [])]).toEqual(
      items.slice(offset, offset + 2 * limit),
    );
    const rank = await ask(instance, `${keyPath(key)}/rank`, { prefix, sort, ties, around });
    expect(rank.status === 404 ? null : rank.body).toEqual(rankOf(key, around));
    expect((await ask(instance, `${COUNTERS}/sum`, { prefix })).body).toEqual({
      sum,
      count: rows.length,
    });
  };
  await Promise.all(instances.map(check));
}

function writeAtRandom({ http }, random: Random) {
  const [key, other, info_num] = [random.pick(KEYS), random.pick(KEYS), random.pick(VALUES)];
  const set = (info_key) => ({ op: 'set', info_key, info_num });
  const writes = [
    () => http.put(keyPath(key), { info_num }),
    () => http.put(keyPath(key), { info_num, name: other.repeat(random.below(9)) }),
    () => http.post(`${keyPath(key)}/increment`, { create: true }),
    () => http.patch(keyPath(key), { info_key: other }),
    () => http.delete(keyPath(key)),
    () =>
      http.post(`${COUNTERS}/transactions`, {
        operations: [set(other), { op: 'delete', info_key: other }, set(key)],
      }),
    () => http.delete(`${COUNTERS}?prefix=g:eu:&limit=2`),
  ];
  return random.pick(writes)();
}

/** TEST_PREVIOUS names the dist/src/main.js of 0.1.0. Without it, SQL writes what that would. */
async function previousRelease(env, query) {
  const entry = process.env.TEST_PREVIOUS;
  const instance = entry && (await startInstance(env, { entry }));
  return async (key: string, value: string) => {
    if (instance) return expect((await setCounter(instance, key, value)).status).toBeLessThan(300);
    const tags = encodeTags(new Set([targetTag(key), ...prefixesOf(key).map(prefixTag)]));
    for (const statement of [
      env.REDIS_URL ? 'BEGIN' : 'BEGIN IMMEDIATE',
      `REPLACE INTO num_info (name, info_key, info_num) VALUES ('', '${key}', ${value})`,
      'UPDATE change_clock SET revision = revision + 1',
      `INSERT INTO change_log SELECT revision, 1, '${tags}' FROM change_clock`,
      'COMMIT',
    ]) {
      await query(statement);
    }
  };
}

describe.each(stacks)('boards on $name', (stack) => {
  it.concurrent('answer as the SQL scan does, whatever happens to their rows', async () => {
    const { env, instances, query, invalidate, table } = await deploy(
      stack,
      {},
      { BOARD_MEMORY_MB: '0' },
    );
    const [indexed, scanning] = instances;
    const random = new Random(stack.name);
    const writeOld = await previousRelease(env, query);
    const mishaps = [
      async () => {
        await query(`UPDATE num_info SET info_num = 7 WHERE id % 2 = 0`);
        await invalidate();
      },
      async () => {
        await writeOld('g:eu:a', random.pick(VALUES));
        await increment(scanning, 'later', { create: true });
      },
      async () => {
        indexed.freeze();
        await Promise.all(KEYS.map((key) => setCounter(scanning, key, random.pick(VALUES))));
        await query('DELETE FROM change_log WHERE revision < (SELECT revision FROM change_clock)');
        indexed.thaw();
      },
    ];
    const compareAll = async () => {
      const prefix = random.pick(PREFIXES);
      await compare(instances, await table(prefix), prefix, random);
    };

    for (const mishap of [...mishaps, undefined]) {
      await untilIndexed(indexed, ...PREFIXES);
      for (let step = 0; step < 15; step++) {
        const writes = [0, 1, 2].map(() => writeAtRandom(random.pick(instances), random));
        for (const { status } of await Promise.all(writes)) expect(status).toBeLessThan(500);
        await compareAll();
      }
      // So it was the log that kept them right, and not a new load.
      for (const prefix of PREFIXES) expect(await isIndexed(indexed, prefix)).toBe(true);
      await mishap?.();
      for (let step = 0; step < 4; step++) await compareAll();
    }
    expect(await gauge(scanning, 'boards')).toBe(0);
  });

  it.concurrent(
    'load a large prefix at its first read while it is written, within their bound',
    async () => {
      const { instances, fill, table } = await deploy(stack, { BOARD_MEMORY_MB: '1' });
      const [instance] = instances;
      const random = new Random(stack.name);
      await fill('fits:', 11_000);
      await fill('large:', 40_000);
      await compare(instances, await table('large:'), 'large:', random);
      await eventually(() => instance.output.includes('does not fit in BOARD_MEMORY_MB'));

      await ask(instance, `${COUNTERS}/sum`, { prefix: 'fits:' });
      await eventually(
        async () => {
          await Promise.all(
            [0, 1, 2].map(() =>
              increment(instance, `fits:${random.below(12_000)}`, { create: true }),
            ),
          );
          return isIndexed(instance, 'fits:');
        },
        { everyMs: 1 },
      );
      for (const prefix of ['fits:', 'large:'])
        await compare(instances, await table(prefix), prefix, random);
      expect([await gauge(instance, 'boards'), await isIndexed(instance, 'large:')]).toEqual([
        1,
        false,
      ]);
      expect(await gauge(instance, 'board_bytes')).toBeLessThanOrEqual(2 ** 20);
    },
  );

  it.concurrent(
    'stay while a prefix that cannot fit is read, and push out its other spellings',
    async () => {
      const { instances, fill } = await deploy(stack, { BOARD_MEMORY_MB: '1' });
      const [instance] = instances;
      for (const [prefix, count] of [
        ['small:', 50],
        ['post:ab', 8000],
        ['game:', 9000],
        ['large:', 30_000],
      ] as const) {
        await fill(prefix, count);
      }
      await untilIndexed(instance, 'small:', 'post:a');
      await untilIndexed(instance, 'game:');
      await ask(instance, `${COUNTERS}/sum`, { prefix: 'large:' });
      await eventually(() => instance.output.includes('does not fit in BOARD_MEMORY_MB'));
      expect(
        await Promise.all(['small:', 'game:', 'post:a'].map((each) => isIndexed(instance, each))),
      ).toEqual([true, true, false]);
    },
  );

  it.concurrent('follow the writes of an instance that was alone when it began', async () => {
    const { env, instances, table } = await deploy(stack, {});
    await setCounter(instances[0], 'g:a', 1);
    const [second] = await startPeers(env);
    await setCounter(instances[0], 'g:b', 2);
    await untilIndexed(second, 'g:');
    await setCounter(instances[0], 'g:a', 3);
    expect(await isIndexed(second, 'g:')).toBe(true);
    await compare([second], await table('g:'), 'g:', new Random(stack.name));
  });

  it.concurrent('show a change by hand within the TTL', async () => {
    const { instances, query, fill } = await deploy(stack, { CACHE_TTL_SECONDS: '2' });
    await fill('g:', 3);
    await untilIndexed(instances[0], 'g:');
    await query(`UPDATE num_info SET info_key = 'g:new', info_num = 40 WHERE info_key = 'g:1'`);
    await eventually(
      async () => (await instances[0].http.get(`${COUNTERS}/sum?prefix=g:`)).body.sum === 42,
    );
  });
});
