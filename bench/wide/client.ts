import { NumInfo } from '../../libs/client/src/index.js';
import { each } from '../loads.js';
import type { Stores } from '../machine.js';
import { loop } from '../measure.js';
import { printTable } from '../report.js';
import { startSeeded } from '../servers.js';
import { addMeter, measureEach, METER, MONTH_AGO } from './shared.js';

const key = (n: number) => `key-${1 + (n % 1000)}`;
const increments = (count: number, n: number) => ({
  operations: each(count, (k) => ({ op: 'increment' as const, info_key: key(n + k) })),
});

/** `fetch` is the limit for all but what the client batches, so compare the server's CPU time too. */
export async function client(stores: Stores) {
  const server = await startSeeded(await stores.create(), 10_000);
  await addMeter(server);
  const counters = new NumInfo({ url: server.http.url });

  const calls: Record<string, (n: number) => Promise<unknown>> = {
    get: (n) => counters.get(key(n)),
    'lookup 10': (n) => counters.lookup(each(10, (k) => key(n + k))),
    'list top 10': () => counters.list({ prefix: 'key-', sort: '-info_num', limit: 10 }).page(),
    rank: (n) => counters.rank(key(n % 100), { prefix: 'key-' }),
    'history of 100': () => counters.history({ key: METER }).page(),
    'series of 30 days': () => counters.series({ key: METER, from: MONTH_AGO }),
    'read a rule': () => counters.rules.get(METER),
    increment: (n) => counters.increment(key(n)),
    'transaction of 2': (n) => counters.transact(increments(2, n)),
    'batch of 100': (n) => counters.batch(increments(100, n)),
    'create a hold': (n) =>
      counters.create({ info_key: `held-${n}`, ttl_ms: 3_600_000, returns_to: key(1) }),
    'acquire a lock': (n) => counters.locks.acquire(`lock-${n}`, { ttl_ms: 60_000 }),
    'consume a limit': (n) => counters.limits.consume(key(n), { limit: 1e6, window_ms: 60_000 }),
    'add to a tally': (n) => counters.tallies.add(key(n), { amounts: [1, 2, 3], ttl_ms: 60_000 }),
  };
  printTable(
    '@numinfo/client, with reads cached',
    await measureEach(calls, (call) => loop(server.pids, call)),
  );
  await server.stop();
}
