import type * as Cursors from '../../src/num-info/read/cursor.js';
import { connectAny } from '../../test/support/index.js';
import { COUNTERS } from '../loads.js';
import type { Stores } from '../machine.js';
import { figure, printTable, quantile, ratio, type Row } from '../report.js';
import { insert } from '../seed.js';
import { invalidate, startService, type Server } from '../servers.js';
import { built, elapsedMs, engines, timing, wanted } from './shared.js';

// A tenth of the counters are under mid:, and a tenth under low:, below all the others.
const KEY = "CONCAT(CASE seq % 10 WHEN 0 THEN 'mid:' WHEN 1 THEN 'low:' ELSE 'key-' END, seq)";
const VALUE = 'seq * 7919 % 1000003 + CASE seq % 10 WHEN 1 THEN 0 ELSE 2000000 END';

const ORDERS = { id: 'id', '-info_num': 'info_num DESC, id' } as const;

/** Made from SQL, because paging there would take minutes. */
async function deepCursor(url: string, sort: keyof typeof ORDERS, counters: number) {
  const query = await connectAny(url);
  const [row] = await query(
    `SELECT * FROM num_info ORDER BY ${ORDERS[sort]} LIMIT 1 OFFSET ${counters * 0.9}`,
  );
  const { id, info_key, info_num } = row as Record<'id' | 'info_key' | 'info_num', string>;
  const position = { id: Number(id), info_key, info_num: BigInt(info_num) };
  const { encodeCursor } = await built<typeof Cursors>('num-info/read/cursor.js');
  return `&cursor=${encodeCursor({ prefix: '', sort }, position)}`;
}

type Job = () => Promise<unknown>;

/** Each job beside the one that it is measured against. */
async function jobsFor(server: Server, url: string, counters: number) {
  const query = await connectAny(url);
  const uncached = (path: string) => async () => {
    const { status, level } = await server.http.get(COUNTERS + path);
    if (status !== 200 || level !== 'database')
      throw new Error(`${path} gave ${status} from ${level}`);
  };
  const groups: Record<string, Job>[] = [];
  for (const sort of ['id', '-info_num'] as const) {
    groups.push({
      [`first page by ${sort}`]: uncached(`?sort=${sort}`),
      [`page at 90% by ${sort}`]: uncached(`?sort=${sort}${await deepCursor(url, sort, counters)}`),
    });
  }
  for (const [prefix, member] of [
    ['mid', 5000],
    ['low', 5001],
  ] as const) {
    groups.push({
      [`SQL scan of ${prefix}:`]: () =>
        query(
          `SELECT SUM(info_num) FROM num_info WHERE info_key >= '${prefix}:' AND info_key < '${prefix};'`,
        ),
      [`top 100 of ${prefix}:`]: uncached(`?prefix=${prefix}:&sort=-info_num`),
      [`rank in ${prefix}:`]: uncached(`/key/${prefix}:${member}/rank?prefix=${prefix}:`),
      [`rank and neighbours in ${prefix}:`]: uncached(
        `/key/${prefix}:${member}/rank?prefix=${prefix}:&around=5`,
      ),
      [`sum of ${prefix}:`]: uncached(`/sum?prefix=${prefix}:`),
    });
  }
  return groups;
}

async function timeAll(server: Server, groups: Record<string, Job>[]) {
  const samples = new Map<string, number[]>();
  for (let round = 0; round < Math.max(5, timing.rounds); round++) {
    await invalidate(server);
    for (const [name, job] of groups.flatMap((group) => Object.entries(group))) {
      samples.set(name, [...(samples.get(name) ?? []), await elapsedMs(job)]);
    }
  }
  return (name = '') => quantile(samples.get(name) ?? [], 0.5);
}

const sizes = Object.fromEntries(
  Object.entries(engines).flatMap(([engine, create]) =>
    [1e5, 1e6].map((counters) => [`${engine}, ${figure(counters)}`, { create, counters }]),
  ),
);

export async function scale(stores: Stores) {
  const rows: Record<string, Row> = {};
  for (const [column, { create, counters }] of wanted(sizes)) {
    const env = await create(stores);
    const server = await startService({ ...env, BOARD_MEMORY_MB: '0' });
    await insert(env.DATABASE_URL, 1, counters, KEY, VALUE);
    await invalidate(server);
    const groups = await jobsFor(server, env.DATABASE_URL, counters);
    const medianMs = await timeAll(server, groups);
    for (const names of groups.map((group) => Object.keys(group))) {
      for (const name of names) {
        const against = name === names[0] ? '' : ` (${ratio(medianMs(name), medianMs(names[0]))})`;
        (rows[name] ??= { query: name })[column] = figure(medianMs(name)) + against;
      }
    }
    await server.stop();
  }
  printTable('scans in ms, against the first page or the SQL scan', Object.values(rows));
}
