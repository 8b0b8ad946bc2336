import { NestFactory } from '@nestjs/core';
import type * as Package from '../../src/index.js';
import { each } from '../loads.js';
import type { Stores } from '../machine.js';
import { loop } from '../measure.js';
import { printTable } from '../report.js';
import { startSeeded } from '../servers.js';
import { addMeter, built, measureEach, METER, MONTH_AGO } from './shared.js';

const key = (n: number) => `key-${1 + (n % 1000)}`;

export async function moduleApi(stores: Stores) {
  const env = await stores.create();
  const server = await startSeeded(env, 1000);
  await addMeter(server);
  await server.stop();
  const { AppModule, NumInfoService, Settings } = await built<typeof Package>('index.js');
  const root = AppModule.forRoot({ settings: new Settings(env) });
  const app = await NestFactory.createApplicationContext(root, { logger: ['error'] });
  const counters = app.get(NumInfoService);

  const calls: Record<string, (n: number) => Promise<unknown>> = {
    get: (n) => counters.get(key(n)),
    'lookup 10': (n) => counters.lookup(each(10, (k) => key(n + k))),
    'list top 10': () => counters.list({ sort: '-info_num', limit: 10 }),
    rank: (n) => counters.rank(key(n % 100)),
    sum: () => counters.sum(),
    increment: (n) => counters.increment(key(n)),
    set: (n) => counters.set(key(n), { info_num: n }),
    update: (n) => counters.update(key(n), { info_num: -n }),
    'transaction of 2': (n) =>
      counters.transact({
        operations: each(2, (k) => ({ op: 'increment' as const, info_key: key(n + k) })),
      }),
    'batch of 100': (n) =>
      counters.batch({
        operations: each(100, (k) => ({ op: 'increment' as const, info_key: key(n + k) })),
      }),
    'history of 100': () => counters.history({ key: METER }),
    'series of 30 days': () => counters.series({ key: METER, from: MONTH_AGO }),
    'read a rule': () => counters.getRule(METER),
    'create a hold': (n) =>
      counters.create({ info_key: `held-${n}`, ttl_ms: 3_600_000, returns_to: key(1) }),
    'create + delete': async (n) =>
      counters.delete((await counters.create({ info_key: `new-${n}` })).id),
  };
  printTable(
    'NumInfoService, in process',
    await measureEach(calls, (call) => loop([process.pid], call)),
  );
  await app.close();
}
