import { writeFileSync } from 'node:fs';
import { massExpiry, ruleCosts, seriesTimes } from './billing.js';
import { boardLoads, boardSizes, boardWrites, startRivals } from './boards.js';
import { clientRace } from './client.js';
import { coldLoad, startCold } from './cold.js';
import { farInstances, nearInstances } from './instances.js';
import { keyCosts, limitCosts } from './keys.js';
import { loads, type Load } from './loads.js';
import { benchmark, residentMb, type Stores } from './machine.js';
import { compare, readAll, wrk, type Result } from './measure.js';
import { choose, options, timingOr } from './options.js';
import { chart, figure, printTable, ratio, type Panel } from './report.js';
import {
  baseline,
  releases,
  startEdge,
  startSeeded,
  startStaleRecipe,
  targets,
  type Server,
} from './servers.js';

const timing = timingOr({ rounds: 3, seconds: 3, 'warm-up': 3 });
const chosenLoads = choose<Load>('loads', loads).map(([, load]) => load);
const chosenTargets = choose('targets', targets, ['numinfo', 'nest-bento', 'go-redis']);

const servers: Server[] = [];
const named = (...names: string[]) => servers.filter(({ name }) => names.includes(name));
const peaks = new Map<Load, Row[]>();
const panels: Panel[] = [];

type Row = { server: string } & Result;

async function race(rivals: Server[], load: Load, rate = 0, pace = timing): Promise<Row[]> {
  for (const server of rivals) await readAll(server, load.cached);
  const calls = load.calls();
  const results = await compare(
    rivals.map((server) => wrk(server, calls, { rate })),
    pace,
  );
  return results.map((result, index) => ({ server: String(rivals[index]?.name), ...result }));
}

/** Prints the rows with the first one's rate as a multiple of each other's. */
function report(title: string, rows: Row[]) {
  const [first] = rows;
  const lead = (row: Row) => (row === first ? '' : ratio(first?.['requests/s'], row['requests/s']));
  printTable(
    title,
    rows.map((row) => ({ ...row, [`${first?.server} is`]: lead(row) })),
  );
  panels.push({ title, bars: rows.map((row) => ({ name: row.server, rate: row['requests/s'] })) });
}

async function throughput() {
  for (const load of chosenLoads) {
    const rows = await race(servers, load);
    peaks.set(load, rows);
    report(load.title, rows);
  }
}

async function latency() {
  const rivals = named('numinfo', 'baseline', 'nest-bento');
  const rows = [];
  for (const load of chosenLoads) {
    const peak = peaks.get(load) ?? (await race(rivals, load, 0, { ...timing, rounds: 1 }));
    const rates = peak.filter(({ server }) => rivals.some(({ name }) => name === server));
    const offered = Math.round(Math.min(...rates.map((row) => row['requests/s'])) / 2);
    const paced = await race(rivals, load, offered, { ...timing, 'warm-up': 1 });
    rows.push(...paced.map((row) => ({ load: load.title, 'offered/s': offered, ...row })));
  }
  printTable("p99 at half the slower server's peak rate, paced by wrk's delay hook", rows);
}

async function memory() {
  const counters = 100_000;
  const rows = [];
  for (const server of named('numinfo', 'baseline', 'nest-bento')) {
    await readAll(server, counters);
    const held = server.name === 'nest-bento' ? '' : figure(await readAll(server, counters));
    const resident = residentMb(Number(server.pids[0]));
    rows.push({
      server: server.name,
      'resident MB': resident,
      'memory hits on a second pass': held,
    });
  }
  printTable('memory with 100,000 counters cached', rows);
}

// The edge holds a lease, which writers wait for, so it runs only during its own section.
async function edge() {
  const fronts = await Promise.all([
    ...releases.flatMap((release) => named(release.name).map((each) => startEdge(each, release))),
    ...named('go-redis').map(startStaleRecipe),
  ]);
  report('cached read through nginx', await race([...fronts, ...named('go-redis')], loads.read));
  await Promise.all(fronts.map((front) => front.stop()));
}

async function boards(stores: Stores) {
  const rivals = await startRivals(stores);
  for (const load of boardLoads) report(load.title, await race(rivals, load));
  await Promise.all(rivals.map((server) => server.stop()));
}

const client = (stores: Stores) => clientRace(stores, timing);

async function cold(stores: Stores) {
  const rivals = await startCold(stores);
  report(coldLoad.title, await race(rivals, coldLoad));
  await Promise.all(rivals.map((server) => server.stop()));
}

const usual = { throughput, latency, memory, edge, boards, cold, client };
const sections = choose<(stores: Stores) => Promise<void>>(
  'sections',
  {
    ...usual,
    'board-sizes': (stores) => boardSizes(stores, timing),
    'two-instances': (stores) => nearInstances(stores, timing),
    'far-instances': (stores) => farInstances(stores, timing),
    'board-writes': (stores) => boardWrites(stores, timing),
    rules: (stores) => ruleCosts(stores, timing),
    series: seriesTimes,
    expiry: massExpiry,
    keys: (stores) => keyCosts(stores, timing),
    'rate-limit': (stores) => limitCosts(stores, timing),
  },
  Object.keys(usual),
);

await benchmark(async (stores) => {
  console.log(`wrk, 64 connections, medians of ${timing.rounds} rounds of ${timing.seconds} s`);
  for (const [, start] of chosenTargets) servers.push(await start(stores));
  if (baseline) servers.push(await startSeeded(await stores.create(), undefined, baseline));
  for (const [, section] of sections) await section(stores);
  if (options.chart) writeFileSync(options.chart, chart(panels));
  await Promise.all(servers.map((server) => server.stop()));
});
