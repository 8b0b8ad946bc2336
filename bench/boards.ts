import { eventually, metricsOf } from '../test/support/index.js';
import { BOARD, boardReads, byKey, COUNTERS, onBoard, post, rankOf, uniform } from './loads.js';
import { residentMb, type Stores } from './machine.js';
import { compare, wrk } from './measure.js';
import type { Timing } from './options.js';
import { figure, printTable, quantile, ratio, type Row } from './report.js';
import { insert } from './seed.js';
import { baseline, startGoPeer, startSeeded, startService, type Server } from './servers.js';

const MILLION = 1_000_000;
/** The ids that `startSeeded` and the peers' schema take. */
const SEEDED = 100_000;

async function addPlayers(
  url: string,
  players: number,
  key = `CONCAT('${BOARD}', seq - ${SEEDED})`,
) {
  for (let first = 1; first <= players; first += MILLION) {
    const last = Math.min(players, first + MILLION - 1);
    await insert(url, SEEDED + first, SEEDED + last, key, 'CRC32(seq) % 1000000');
  }
}

/** A service that has just started on a table with these players. */
async function startWith(
  stores: Stores,
  players: number,
  settings = {},
  key?: string,
  release?: typeof baseline,
) {
  const env = { ...(await stores.create()), ...settings };
  await (await startSeeded(env, SEEDED, release)).stop();
  await addPlayers(env.DATABASE_URL, players, key);
  return startService(env, release);
}

const gauge = async (server: Server, name: string) =>
  Number((await metricsOf(server))[`numinfo_${name}`]);

/** Asks for ranks until the board answers, and times other reads meanwhile. */
async function warmUp(server: Server): Promise<Row> {
  const { http, pids } = server;
  await http.get(byKey(1));
  const [beganMs, beforeMb] = [performance.now(), residentMb(Number(pids[0]))];
  const otherMs: number[] = [];
  const state = { isReady: false, firstMs: 0, asked: 0 };
  const others = eventually(
    async () => {
      const sentMs = performance.now();
      await http.get(byKey(2 + otherMs.length));
      otherMs.push(performance.now() - sentMs);
      return state.isReady;
    },
    { timeoutMs: 600_000, everyMs: 10 },
  );
  await eventually(
    async () => {
      const { status, level } = await http.get(rankOf(`${BOARD}${++state.asked}`));
      if (status === 200) state.firstMs ||= performance.now() - beganMs;
      return (state.isReady = level === 'memory');
    },
    { timeoutMs: 600_000, everyMs: 100 },
  );
  const readyMs = performance.now() - beganMs;
  await others;
  return {
    'first rank, ms': state.firstMs,
    'index ready, ms': readyMs,
    'p99 of cold reads meanwhile, ms': quantile(otherMs, 0.99),
    'index MB': (await gauge(server, 'board_bytes')) / 2 ** 20,
    'resident MB added': residentMb(Number(pids[0])) - beforeMb,
  };
}

/** The service and the Go peer, each with a board of a million. */
export async function startRivals(stores: Stores): Promise<Server[]> {
  const go = await startGoPeer(stores, async (url) => {
    await addPlayers(url, MILLION);
    return { BOARD_PREFIX: BOARD };
  });
  const service = await startWith(stores, MILLION);
  printTable('the first rank among 1,000,000', [await warmUp(service)]);
  return [service, go];
}

export const boardLoads = Object.entries(boardReads).map(([title, path]) => ({
  title: `${title}, 1,000,000 players, 2% increments`,
  calls: () => onBoard(MILLION, path),
  cached: 0,
}));

/** Ranks in boards of each size, in many small boards, and in one that does not fit. */
export async function boardSizes(stores: Stores, timing: Timing) {
  const rows: Row[] = [];
  const cases: [Server, ReturnType<typeof onBoard>, Row][] = [];
  for (const players of [100_000, MILLION, 10 * MILLION]) {
    const server = await startWith(stores, players, {
      BOARD_MEMORY_MB: '1024',
      CACHE_TTL_SECONDS: '3600',
    });
    cases.push([
      server,
      onBoard(players, rankOf),
      { players: figure(players), ...(await warmUp(server)) },
    ]);
  }
  const grouped = `CONCAT('team:', (seq - ${SEEDED}) % 10000, ':', seq - ${SEEDED})`;
  const many = await startWith(stores, MILLION, {}, grouped);
  const calls = onBoard(MILLION, rankOf, (n) => `team:${n % 10_000}:${n}`);
  await wrk(many, calls).run(40);
  const manyMb = (await gauge(many, 'board_bytes')) / 2 ** 20;
  cases.push([
    many,
    calls,
    { players: `${figure(await gauge(many, 'boards'))} boards of 100`, 'index MB': manyMb },
  ]);
  const results = await compare(
    cases.map(([server, each]) => wrk(server, each)),
    timing,
  );
  cases.forEach(([, , row], index) => rows.push({ ...row, ...results[index] }));
  await Promise.all(cases.map(([server]) => server.stop()));

  const tight = await startWith(stores, MILLION, { BOARD_MEMORY_MB: '16' });
  const [scanned] = await compare(
    [wrk(tight, onBoard(MILLION, rankOf), { connections: 2 })],
    timing,
  );
  rows.push({ players: '1,000,000 that do not fit, 2 clients', ...scanned });
  await tight.stop();
  printTable('ranks by the size of the board, with 2% increments', rows);
}

/** What increments pay for entries that carry their rows, and for a board that follows them. */
export async function boardWrites(stores: Stores, timing: Timing) {
  const [plain, indexed] = [await startWith(stores, MILLION), await startWith(stores, MILLION)];
  await warmUp(indexed);
  const old = baseline ? [await startWith(stores, MILLION, {}, undefined, baseline)] : [];
  const servers = {
    ...Object.fromEntries(old.map((each) => [each.name, each])),
    'no board': plain,
    'in a board': indexed,
  };
  // Neighbouring keys, or the tables would push each other out of the database's memory.
  const calls = uniform(10_000, (n) =>
    post(`${COUNTERS}/key/${BOARD}${MILLION / 2 + n}/increment`, { by: 1000 }),
  );
  const results = await compare(
    Object.values(servers).map((each) => wrk(each, calls)),
    timing,
  );
  if ((await gauge(indexed, 'boards')) !== 1) throw new Error('The board was dropped meanwhile.');
  const share = (index: number) =>
    ratio(results[index]?.['requests/s'], results[0]?.['requests/s']);
  printTable(
    'increments of 10,000 among 1,000,000 players',
    Object.keys(servers).map((keys, index) => ({ keys, ...results[index], share: share(index) })),
  );
  await Promise.all(Object.values(servers).map((server) => server.stop()));
}
