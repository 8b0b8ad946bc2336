import { Test } from '@nestjs/testing';
import * as fc from 'fast-check';
import { AppModule, NumInfoAdapter, NumInfoService, Settings } from '../../src/index.js';
import { keyPath, sqliteStack, stacks, startInstance } from '../support/index.js';

const keys = fc.constantFrom('a', 'b', 'c');
const nums = fc.integer({ min: -3, max: 3 });
const operations = fc.oneof(
  fc.record({ op: fc.constant('set'), info_key: keys, info_num: nums, if_absent: fc.boolean() }),
  fc.record({ op: fc.constant('increment'), info_key: keys, by: nums, min: fc.constant(0) }),
  fc.record({ op: fc.constant('delete'), info_key: keys, if_absent: fc.boolean() }),
);

/** Calls on the keys under a prefix. */
const calls = fc.oneof(
  keys.map((key) => (counters, at) => counters.create({ info_key: at + key })),
  keys.map((key) => (counters, at) => counters.delete(at + key)),
  fc.constant((counters, at) => counters.deleteByPrefix({ prefix: at })),
  fc.tuple(keys, keys).map(
    ([key, to]) =>
      (counters, at) =>
        counters.update(at + key, { info_key: at + to }),
  ),
  fc.tuple(keys, nums, fc.nat(2)).map(([key, by, once]) => (counters, at) => {
    const idempotencyKey = once ? `${at}${once}` : undefined;
    return counters.increment(at + key, { by, create: true }, { idempotencyKey });
  }),
  fc.array(operations, { minLength: 1, maxLength: 3 }).map((steps) => (counters, at) => {
    const moved = steps.map((step) => ({ ...step, info_key: at + step.info_key }));
    return counters.transact({ operations: moved });
  }),
);

/** Without the prefix, and with ids numbered as they first appear. */
function comparable(results) {
  const ids = new Map();
  return JSON.stringify(results, (name, value) => {
    if (name === 'id') return (ids.has(value) ? ids : ids.set(value, ids.size)).get(value);
    return name === 'info_key' ? value.at(-1) : typeof value === 'bigint' ? `${value}` : value;
  });
}

describe.each(stacks)('on $name', (stack) => {
  it('gives calls that share a batch the results that they get one by one', async () => {
    const settings = new Settings(await stack.create());
    const module = await Test.createTestingModule({
      imports: [AppModule.forRoot({ settings })],
    }).compile();
    const app = await module.createNestApplication(new NumInfoAdapter()).init();
    const counters = app.get(NumInfoService);
    const settle = (call, at) => call(counters, at).catch((error) => error.code ?? error.stack);
    let round = 0;

    const property = fc.asyncProperty(fc.array(calls, { size: 'small' }), async (script) => {
      const [alone, together] = [`alone:${++round}:`, `together:${round}:`];
      for (const at of [alone, together]) await counters.create({ info_key: `${at}a` });
      const expected = [];
      for (const call of script) expected.push(await settle(call, alone));
      const actual = await Promise.all(script.map((call) => settle(call, together)));

      const state = async (prefix) => [
        await counters.list({ prefix, sort: 'info_key' }),
        await Promise.all(['a', 'b', 'c'].map((key) => counters.get(prefix + key))),
      ];
      expect(comparable([actual, await state(together)])).toBe(
        comparable([expected, await state(alone)]),
      );
    });
    await fc.assert(property, { seed: 1, numRuns: 100 }).finally(() => app.close());
  });
});

it('answers an increment alike ahead of Fastify and through it', async () => {
  const API_KEYS = 'write:w,read:r';
  const { http } = await startInstance({ ...(await sqliteStack.create()), API_KEYS });
  const key = { authorization: 'Bearer w' };
  const requests = [
    ['', '{"by":2}', key],
    ['', undefined, key],
    ['?int64=string', '\ufeff{"by":"9007199254740993"}', key],
    ['?int64=string', '{"by":-5,"min":0}', key],
    ['', '{"by":1.5}', key],
    ['', '{"step":1}', key],
    ['', '{', key],
    ['', '{}', { ...key, 'if-match': '"other"' }],
    ['', '{"by":0}', { ...key, 'idempotency-key': 'once' }],
    ['', '{}', { authorization: 'Bearer r' }],
    ['', '{}', {}],
  ];
  for (const [query, body, headers] of requests) {
    const answers = [];
    // The fast path does not know the trailing slash. The first call leaves a key to replay.
    for (const ending of ['', '', '/']) {
      await http.put(keyPath('a/é'), { info_num: 1 }, key);
      const path = `${keyPath('a/é')}/increment${ending}${query}`;
      const reply = await http.post(path, body, { 'x-request-id': 'same', ...headers });
      // Fastify closes the connection after a body that it could not parse.
      const { date, connection, 'keep-alive': keepAlive, ...rest } = reply.headers;
      answers.push([reply.status, rest, reply.text]);
    }
    expect(answers[1]).toEqual(answers[2]);
  }
});
