import { Redis } from 'ioredis';
import { NumInfo } from '../libs/client/src/index.js';
import { startRedis } from '../test/support/index.js';
import { onBothCores, cpuUs, type Stores } from './machine.js';
import { compare, loop, type Trial } from './measure.js';
import type { Timing } from './options.js';
import { printTable, quantile, ratio, sum } from './report.js';
import { startService } from './servers.js';

const IN_FLIGHT = 1600;
const KEY_COUNTS = [100, 1, 10_000];
const CREATE = { create: true };

interface Rival {
  name: string;
  /** The processes that serve it, by the name of their column. */
  pids: Record<string, number>;
  increment: (key: string) => Promise<unknown>;
  /** The sum of these keys' values. */
  total(prefix: string, keys: string[]): Promise<number>;
  stop(): Promise<unknown>;
}

async function startNumInfo(stores: Stores): Promise<Rival> {
  const server = await startService(await stores.create());
  const counters = new NumInfo({ url: server.http.url });
  return {
    name: '@numinfo/client',
    pids: { server: Number(server.pids[0]), database: stores.databasePid },
    increment: (key) => counters.increment(key, CREATE),
    total: async (prefix) => Number((await counters.sum({ prefix })).sum),
    stop: () => server.stop(),
  };
}

async function startIoredis(): Promise<Rival> {
  const server = await startRedis(['--appendonly', 'yes', '--appendfsync', 'always']);
  onBothCores(server.pid);
  const redis = new Redis(server.url, { enableAutoPipelining: true });
  return {
    name: 'ioredis, appendfsync always',
    pids: { server: Number(server.pid) },
    increment: (key) => redis.incr(key),
    total: async (_, keys) => sum((await redis.mget(keys)).map(Number)),
    stop: () => redis.quit().then(() => server.stop()),
  };
}

/** Also counts the acknowledged calls, and each process's CPU time for a call in each round. */
function metered({ pids, increment }: Rival, keys: string[]) {
  const trial = loop([], (n) => increment(keys[n % keys.length] as string), IN_FLIGHT);
  const meters = Object.entries({ client: process.pid, ...pids }).map(([name, pid]) => ({
    name,
    // This process's children are the servers.
    read: name === 'client' ? ownCpuUs : () => cpuUs(pid),
    costs: [] as number[],
  }));
  let acknowledged = 0;
  const run: Trial['run'] = async (seconds) => {
    const before = meters.map(({ read }) => read());
    const sample = await trial.run(seconds);
    meters.forEach(({ read, costs }, n) =>
      costs.push((read() - Number(before[n])) / sample.requests),
    );
    acknowledged += sample.requests - sample.failed;
    return sample;
  };
  const costs = () =>
    Object.fromEntries(
      // The first round is the warm-up.
      meters.map(({ name, costs }) => [`${name} CPU µs`, quantile(costs.slice(1), 0.5)]),
    );
  return { pids: [], run, costs, acknowledged: () => acknowledged };
}

function ownCpuUs(): number {
  const { user, system } = process.cpuUsage();
  return user + system;
}

/** Durable increments from one Node process: through the client, and through ioredis. */
export async function clientRace(stores: Stores, timing: Timing) {
  const rivals = [await startNumInfo(stores), await startIoredis()];
  const rows = [];
  for (const count of KEY_COUNTS) {
    const prefix = `of-${count}:`;
    const keys = Array.from({ length: count }, (_, n) => `${prefix}${n}`);
    const entries = rivals.map((rival) => ({ rival, trial: metered(rival, keys) }));
    const results = await compare(
      entries.map(({ trial }) => trial),
      timing,
    );
    for (const [index, { rival, trial }] of entries.entries()) {
      const [total, acknowledged] = [await rival.total(prefix, keys), trial.acknowledged()];
      if (total !== acknowledged) {
        throw new Error(`${rival.name} counted ${total} for ${acknowledged} acknowledged calls.`);
      }
      const { 'requests/s': rate = 0, 'p99 ms': p99 = 0, failed = 0 } = results[index] ?? {};
      rows.push({
        keys: count,
        through: rival.name,
        'increments/s': rate,
        'of ioredis': index === 0 ? ratio(rate, results[1]?.['requests/s']) : '',
        'p99 ms': p99,
        ...trial.costs(),
        failed,
      });
    }
  }
  printTable(`increments with ${IN_FLIGHT} calls in flight, each counted once`, rows);
  await Promise.all(rivals.map((rival) => rival.stop()));
}
