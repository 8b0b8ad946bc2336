import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, sql } from '../support/index.js';
import { checkBooks } from './checkers/books.js';
import { checkDeadlines, isAnswer, unexcused } from './checkers/deadlines.js';
import { checkAll } from './checkers/index.js';
import { checkLocks } from './checkers/locks.js';
import type { Site } from './clients.js';
import type { Faults } from './faults.js';
import { resumptions } from './group-faults.js';
import type { History } from './history.js';
import { ItemWorkload } from './item-workload.js';
import { LockWorkload } from './lock-workload.js';
import { SaleWorkload } from './sale-workload.js';
import { planRound, type Pace, type Step } from './schedule.js';
import { Workload } from './workload.js';
import { EDGE, type Deployment, type World } from './world.js';

/** Few reads are hits, since every key is written all the time. */
const WARM_HITS = 20;

export interface RunOptions extends Pace {
  seed: string;
  faults: Faults;
  /** Whole rounds of faults run until the main deployment has answered this many requests. */
  operations: number;
  /** Added to each deadline, for a machine that is busy with other work. */
  graceMs?: number;
  /** Ends the run after the present fault. What was recorded is still checked. */
  signal?: AbortSignal;
  log?: (line: string) => void;
}

/** Runs clients against the world while faults strike, then checks each promise. */
export async function runChaos(world: World, options: RunOptions) {
  const { seed, faults, operations, graceMs, signal, log } = options;
  const sites = [world.main, world.neighbour];
  const items = sites.map((site) => (site.items = new ItemWorkload(site, seed)));
  const workloads = [...sites.map((site) => new Workload(site, seed)), ...items];
  const [main] = workloads;
  const locks = new LockWorkload(world.main.nodes, seed);
  const sale = new SaleWorkload(world.main, seed);
  try {
    await world.recovered();
    await sale.start();
    await Promise.all(workloads.map((workload) => workload.start()));
    locks.start();
    // Empty caches have nothing stale to give, so the first fault waits until they are warm.
    await Promise.all(workloads.map(({ site }) => untilWarm(site)));
    for (let round = 0; !signal?.aborted && (round === 0 || main.answered < operations); round++) {
      for (const step of planRound(seed, round, Object.keys(faults), options)) {
        if (signal?.aborted) break;
        const names = step.strikes.map(({ fault }) => fault).join(' + ');
        log?.(
          `${performance.now().toFixed(0)} ms, ${main.answered} answered: ${names} for ${step.lastsMs} ms`,
        );
        await perform(step, world, faults);
      }
      await sleep(100); // A round may have no faults.
    }
  } finally {
    await Promise.all([...workloads, locks, sale].map((workload) => workload.stop()));
  }

  await Promise.all(items.map((each) => each.settle('at the end')));
  await world.crashDatabase();
  const histories = await Promise.all(sites.map(withStoredRows));
  for (const each of items) each.site.history.stored = await each.stored();
  await world.recovered();
  const books = await sale.books();
  const all = workloads.map(({ site }) => site.history);
  return {
    violations: {
      ...checkAll(all),
      ...checkBooks(books),
      locks: checkLocks(locks.holdings),
      settled: items.flatMap(({ unsettled }) => unsettled),
      deadlines: histories.flatMap((history) => checkDeadlines(history, graceMs)),
    },
    summary: {
      ...summarise(world.main.history),
      items: summarise(items[0].site.history).endings,
      locksGranted: locks.holdings.length,
      changes: Object.fromEntries(
        [...Map.groupBy(books.changes, ({ op }) => op)].map(([op, { length }]) => [op, length]),
      ),
      saleSums: books.sums.length,
      ...(world.group && { writesResumedMs: resumptions(world) }),
    },
  };
}

/** Resolves once each target has answered many reads from its own memory. */
function untilWarm({ readTargets, history }: Site): Promise<boolean> {
  const hitsOn = (name: string) =>
    history.reads.filter(
      ({ target, level }) => target === name && level === (name === EDGE ? 'dict' : 'memory'),
    );
  const isWarm = () => readTargets.every(({ name }) => hitsOn(name).length >= WARM_HITS);
  return eventually(isWarm, { timeoutMs: 90_000 });
}

async function perform({ strikes, lastsMs, calmMs }: Step, world: World, faults: Faults) {
  const { nodes } = world.main;
  const linger = () => sleep(lastsMs);
  await Promise.all(
    strikes.map(({ fault, victim }) =>
      faults[fault]({ world, node: nodes[victim % nodes.length], linger }),
    ),
  );
  await world.recovered();
  await sleep(calmMs);
}

async function withStoredRows({ databaseUrl, history }: Deployment): Promise<History> {
  for (const row of await sql(databaseUrl, 'SELECT info_key, info_num FROM num_info')) {
    history.stored[String(row.info_key)] = Number(row.info_num);
  }
  return history;
}

function summarise(history: History) {
  const endings: Record<string, number> = {};
  for (const exchange of history.exchanges) {
    const { kind, level, code, target } = exchange;
    const ending = `${target === EDGE ? 'edge ' : ''}${kind} ${isAnswer(exchange) ? (level ?? 'answered') : code}`;
    endings[ending] = (endings[ending] ?? 0) + 1;
  }
  const slowestMs = { read: 0, write: 0 };
  for (const { kind, start, end } of unexcused(history)) {
    slowestMs[kind] = Math.max(slowestMs[kind], Math.ceil(end - start));
  }
  return { checked: history.exchanges.filter(isAnswer).length, endings, slowestMs };
}
