import { EventEmitter2 } from '@nestjs/event-emitter';
import { Test } from '@nestjs/testing';
import {
  AppModule,
  CountersChanged,
  CountersChanging,
  NumInfoAdapter,
  NumInfoService,
  Settings,
} from '../../../src/index.js';
import { defer, eventually, sqliteStack } from '../../support/index.js';

let counters, events;

beforeAll(async () => {
  const settings = new Settings(await sqliteStack.create());
  const module = await Test.createTestingModule({
    imports: [AppModule.forRoot({ settings })],
  }).compile();
  const app = await module.createNestApplication(new NumInfoAdapter(), { logger: false }).init();
  defer(() => app.close());
  [counters, events] = [app.get(NumInfoService), app.get(EventEmitter2)];
});

it('commits though a listener inside the commit awaits a write', async () => {
  events.once(CountersChanging.event, () => counters.increment('audit', { create: true }));
  expect((await counters.increment('a', { create: true })).info_num).toBe(1n);
  await eventually(async () => (await counters.get('audit'))?.info_num === 1n);
});

it('gives a module rules, batches, history and series', async () => {
  const rule = await counters.setRule('m:', { max: 5, history_days: 1 });
  expect([await counters.getRule('m:'), ...(await counters.listRules()).items]).toEqual([
    rule,
    rule,
  ]);
  const feed = counters.history({ prefix: 'm:', sort: 'at', wait_ms: 20_000 });
  const operations = [4, 2].map((by) => ({ op: 'increment', info_key: 'm:1', by, create: true }));
  expect((await counters.batch({ operations }, { actor: 'shop' })).results).toMatchObject([
    { info_num: 4n },
    { error: { code: 'out_of_bounds', current: 4n } },
  ]);
  expect((await feed).items).toMatchObject([{ by: 4n, actor: 'shop' }]);
  await counters.delete('m:1', { reason: 'done' });
  await counters.deleteRule('m:');
  expect((await counters.history({ key: 'm:1' })).items[0]).toMatchObject({
    by: -4n,
    reason: 'done',
  });
  const { items } = await counters.series({ key: 'm:1', from: '2020-01-01', step: 'month' });
  expect(items.findLast(({ added }) => added > 0n)).toMatchObject({ added: 4n });
  expect(await counters.getRule('m:')).toBeNull();
});

it('tells of each change once it is acknowledged, and of no refusal or replay', async () => {
  const heard = [];
  events.on(CountersChanged.event, async ({ changes: [{ before, after }] }) => {
    heard.push([before?.info_num, after.info_num, (await counters.get('b')).info_num]);
  });
  for (let n = 0; n < 2; n++) await counters.set('b', { info_num: 5 }, { idempotencyKey: 'k' });
  await expect(counters.increment('b', { max: 0 })).rejects.toThrow('above max');
  await counters.increment('b');
  await eventually(() => heard.length === 2);
  expect(heard).toEqual([
    [undefined, 5n, 5n],
    [5n, 6n, 6n],
  ]);
});
