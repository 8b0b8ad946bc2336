import { setTimeout as sleep } from 'node:timers/promises';
import { concurrently, connectAny, eventually, sqliteStack } from '../test/support/index.js';
import { COUNTERS, increment, loads, uniform } from './loads.js';
import type { Stores } from './machine.js';
import { compare, wrk } from './measure.js';
import { options, type Timing } from './options.js';
import { printTable, quantile, ratio, type Row } from './report.js';
import { numbers } from './seed.js';
import {
  baseline,
  invalidate,
  startSeeded,
  startService,
  type Server,
  type Settings,
} from './servers.js';

const [MILLION, DAY_MS] = [1_000_000, 86_400_000];

async function setRule({ http }: Server, prefix: string, rule: object) {
  const { status, text } = await http.put(`/v1/prefixes/${prefix}`, rule);
  if (status !== 200) throw new Error(`The rule was refused: ${text}`);
}

/** What increments pay for rules that do not match them, and for history. */
export async function ruleCosts(stores: Stores, timing: Timing) {
  const start = async (release?: typeof baseline) =>
    startSeeded(await stores.create(), 10_000, release);
  const [plain, ruled, recorded] = [await start(), await start(), await start()];
  await concurrently(10_000, 64, (n) =>
    setRule(ruled, `${'k'.repeat(n % 8)}:${n}:`, { max: 1000, history_days: 30 }),
  );
  await setRule(recorded, 'key-', { history_days: 30 });
  const servers = {
    ...(baseline && { baseline: await start(baseline) }),
    'no rule': plain,
    '10,000 rules on other keys': ruled,
    'history on': recorded,
  };
  for (const { title, calls } of [loads.hot, loads.spread]) {
    const results = await compare(
      Object.values(servers).map((each) => wrk(each, calls())),
      timing,
    );
    const rows = Object.keys(servers).map((server, index) => ({
      server,
      ...results[index],
      'of the first': ratio(results[index]?.['requests/s'], results[0]?.['requests/s']),
    }));
    printTable(title, rows);
  }
  const query = await connectAny(String(recorded.env.DATABASE_URL));
  await query('ANALYZE TABLE history_change');
  const [size] = (await query(`SELECT (SELECT COUNT(*) FROM history_change) AS changes,
    data_length + index_length AS bytes FROM information_schema.tables
    WHERE table_schema = DATABASE() AND table_name = 'history_change'`)) as Record<
    string,
    number
  >[];
  printTable('history on disk, with keys of 5 to 9 bytes and no reason', [
    {
      changes: Number(size?.changes),
      'bytes a change': Number(size?.bytes) / Number(size?.changes),
    },
  ]);
  await Promise.all(Object.values(servers).map((server) => server.stop()));
}

/** A write comes before each read, so that none is answered from the cache. */
async function uncachedMs({ http }: Server, key: string, path: string): Promise<Row> {
  const times: number[] = [];
  for (let round = 0; round < 30; round++) {
    await http.post(`${COUNTERS}/key/${key}/increment`, { create: true });
    const sentMs = performance.now();
    const { status, text, level } = await http.get(`${COUNTERS}/${path}`);
    if (status !== 200 || level !== 'database') throw new Error(`${path}: ${level} ${text}`);
    times.push(performance.now() - sentMs);
  }
  return { read: path, 'median ms': quantile(times, 0.5), 'slowest ms': Math.max(...times) };
}

async function onEachEngine(
  stores: Stores,
  job: (server: Server, engine: string) => Promise<void>,
) {
  for (const [engine, source] of Object.entries({ mariadb: stores, sqlite: sqliteStack })) {
    if (options.engine && options.engine !== engine) continue;
    const server = await startSeeded(await source.create(), 10_000);
    await job(server, engine);
    await server.stop();
  }
}

/** A year in which four meters and one rare key share 10,000,000 changes evenly. */
export const seriesTimes = (stores: Stores) =>
  onEachEngine(stores, async (server, engine) => {
    const url = String(server.env.DATABASE_URL);
    const [query, startMs] = [await connectAny(url), Date.now() - 365 * DAY_MS];
    await setRule(server, 'meter:', { history_days: 400 });
    await server.stop();
    const key = `CASE WHEN seq % ${MILLION} = 1 THEN 'meter:rare:1' ELSE CONCAT('meter:', seq % 4) END`;
    for (let first = 1; first < 10 * MILLION; first += MILLION) {
      await query(`INSERT INTO history_change (position, at, op, id, info_key, was, info_num, days)
        SELECT seq, ${startMs} + seq * 3153, 'increment', 1, ${key}, seq, seq + 1, 400
        FROM ${numbers(url, first, first + MILLION - 1)}`);
    }
    const { PORT: _, ...settings } = server.env;
    Object.assign(server, await startService(settings as Settings));
    const beganMs = performance.now();
    const isSummed = `SELECT 1 FROM history_progress WHERE days = 0 AND position >= ${10 * MILLION}`;
    await eventually(async () => (await query(isSummed)).length > 0, {
      timeoutMs: 900_000,
      everyMs: 500,
    });
    const seconds = Math.round((performance.now() - beganMs) / 1000);
    const dayOf = (ms: number) => new Date(ms).toISOString().slice(0, 10);
    const [year, day] = [`from=${dayOf(startMs)}`, `from=${dayOf(Date.now() - DAY_MS)}`];
    const rows = [];
    for (const path of [
      `series?prefix=meter:&step=day&${year}`,
      `series?prefix=meter:&step=day&${year}&tz=Asia/Kolkata`,
      `series?key=meter:1&step=day&${year}&tz=Europe/Berlin`,
      `series?prefix=meter:&step=month&${year}T12:34:56Z`,
      `series?prefix=meter:&step=hour&${year}`,
      `series?prefix=meter:&step=minute&${day}`,
      'history?key=meter:1',
      'history?prefix=meter:&limit=1000',
    ]) {
      rows.push(await uncachedMs(server, 'meter:1', path));
    }
    rows.push(await uncachedMs(server, 'meter:rare:1', 'history?prefix=meter:rare:'));
    printTable(`${engine}: 10,000,000 changes in a year, totalled in ${seconds} s`, rows);
  });

/** A million counters, or holds, that fall due at one moment, beside eight clients that increment. */
export const massExpiry = (stores: Stores) =>
  onEachEngine(stores, async (server, engine) => {
    const url = String(server.env.DATABASE_URL);
    const query = await connectAny(url);
    const others = wrk(server, uniform(10_000, increment), { connections: 8 });
    await others.run(3);
    const quiet = await others.run(5);
    const rows: Row[] = [{ expiring: 'nothing', 'p99 ms': quiet.p99Ms }];
    for (const [expiring, target] of [
      ['counters', 'NULL'],
      ['holds', "'key-1'"],
    ] as const) {
      await query(`INSERT INTO num_info (info_key, info_num, expires_at, returns_to)
        SELECT CONCAT('due:', seq), 1, ${Date.now()}, ${target} FROM ${numbers(url, 1, MILLION)}`);
      const beganMs = performance.now();
      await invalidate(server);
      const samples = [];
      while (
        (
          await query(
            "SELECT 1 FROM num_info WHERE info_key > 'due:' AND info_key < 'due;' ORDER BY info_key DESC LIMIT 1",
          )
        ).length > 0
      ) {
        samples.push(await others.run(2));
      }
      const p99s = samples.map(({ p99Ms }) => p99Ms);
      rows.push({
        expiring,
        'gone in s': (performance.now() - beganMs) / 1000,
        'p99 ms': quantile(p99s, 0.5),
        'of quiet': ratio(quantile(p99s, 0.5), quiet.p99Ms),
        'worst 2 s': ratio(Math.max(...p99s), quiet.p99Ms),
        failed: samples.reduce((sum, { failed }) => sum + failed, 0),
      });
      await sleep(1000);
    }
    printTable(`${engine}: 1,000,000 that expire together, and the p99 of other writes`, rows);
  });
