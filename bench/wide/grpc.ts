import { GrpcClient } from '../../test/support/grpc.js';
import { freePort, LOOPBACK } from '../../test/support/index.js';
import { each } from '../loads.js';
import type { Stores } from '../machine.js';
import { loop } from '../measure.js';
import { printTable } from '../report.js';
import { startSeeded } from '../servers.js';
import { addMeter, measureEach, METER, MONTH_AGO } from './shared.js';

const key = (n: number) => `key-${1 + (n % 1000)}`;

/** The client is Node too and may be the limit, so compare the server's CPU time. */
export async function grpc(stores: Stores) {
  const GRPC_PORT = String(await freePort());
  const server = await startSeeded({ ...(await stores.create()), GRPC_PORT }, 10_000);
  await addMeter(server);
  const counters = new GrpcClient(`${LOOPBACK}:${GRPC_PORT}`);
  const health = new GrpcClient(counters.address, 'grpc.health.v1.Health');
  const watchers: GrpcClient[] = [];

  async function send(method: string, request: object, client = counters) {
    const { status, message } = await client.call(method, request);
    if (status !== 'OK') throw new Error(message);
  }

  const calls: Record<string, (n: number) => Promise<unknown>> = {
    Get: (n) => send('Get', { info_key: key(n) }),
    'Lookup 10': (n) => send('Lookup', { key: each(10, (k) => key(n + k)) }),
    'List top 10': () => send('List', { prefix: 'key-', sort: '-info_num', limit: 10 }),
    Rank: (n) => send('Rank', { info_key: key(n % 100), prefix: 'key-', around: 2 }),
    Sum: () => send('Sum', { prefix: 'key-' }),
    'Watch, to the first message': async (n) => {
      // Node ends a connection that cancels over 1,000 calls in a burst.
      const client = (watchers[Math.floor(n / 900)] ??= new GrpcClient(counters.address));
      const { call, next } = client.stream('Watch', { key: [key(n)] });
      await next();
      call.cancel();
    },
    Increment: (n) => send('Increment', { info_key: key(n) }),
    Set: (n) => send('Set', { info_key: key(n), info_num: n }),
    Update: (n) => send('Update', { info_key: key(n), info_num: -n }),
    'Transact 2': (n) =>
      send('Transact', { operations: each(2, (k) => ({ op: 'increment', info_key: key(n + k) })) }),
    Create: (n) => send('Create', { info_key: `new-${n}` }),
    'Create + Delete': async (n) => {
      await send('Create', { info_key: `brief-${n}` });
      await send('Delete', { info_key: `brief-${n}` });
    },
    'Create + DeleteByPrefix': async (n) => {
      await send('Create', { info_key: `old-${n}:a` });
      await send('DeleteByPrefix', { prefix: `old-${n}:` });
    },
    'Batch 100': (n) =>
      send('Batch', { operations: each(100, (k) => ({ op: 'increment', info_key: key(n + k) })) }),
    'Create a hold': (n) =>
      send('Create', { info_key: `held-${n}`, ttl_ms: 3_600_000, returns_to: key(1) }),
    'History 100': () => send('History', { key: METER }),
    'Series 30 days': () => send('Series', { key: METER, from: MONTH_AGO }),
    GetRule: () => send('GetRule', { prefix: METER }),
    'health Check': () => send('Check', {}, health),
  };
  printTable(
    'gRPC, with reads cached (Node client, 64 calls at once on one connection)',
    await measureEach(calls, (call) => loop(server.pids, call)),
  );
  await server.stop();
}
