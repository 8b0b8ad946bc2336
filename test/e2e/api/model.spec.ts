import * as fc from 'fast-check';
import { stacks } from '../../support/index.js';
import { api, at, clear, deploy, MAX, MIN, other } from './site.js';

/** The whole service as a list of counters in order of creation. A step returns its status. */
type Model = { info_key: string; info_num: bigint }[];

const find = (model: Model, key: string) => model.find(({ info_key }) => info_key === key);

function apply(model: Model, { op, info_key, info_num, by, min, max, create, if_num, if_absent }) {
  const row = find(model, info_key);
  if ((if_absent && row) || (if_num !== undefined && row?.info_num !== if_num)) return 409;
  if (!row && op === 'delete') return if_absent ? 200 : 404;
  if (!row && op === 'increment' && !create && !if_absent) return 404;
  const next = op === 'increment' ? (row?.info_num ?? 0n) + by : info_num;
  if (next > MAX || next < MIN || (by < 0 && next < min) || (by > 0 && next > max)) return 409;
  if (op === 'delete') model.splice(model.indexOf(row), 1);
  else if (row) row.info_num = next;
  else model.push({ info_key, info_num: next });
  return 200;
}

function transact(model: Model, operations) {
  const draft = structuredClone(model);
  for (const operation of operations) {
    const status = apply(draft, operation);
    if (status !== 200) return status;
  }
  model.splice(0, model.length, ...draft);
  return 200;
}

function rename(model: Model, from: string, to: string) {
  const row = find(model, from);
  if (!row) return 404;
  if (from !== to && find(model, to)) return 409;
  row.info_key = to;
  return 200;
}

const key = fc.constantFrom('a', 'a:1', 'a:1:x', 'a:2', 'ab', 'A:1');
const number = fc.oneof(
  { weight: 5, arbitrary: fc.bigInt(-2n, 2n) },
  fc.constantFrom(MAX, MIN, 2n ** 53n + 1n),
);
const rarely = (arbitrary) => fc.oneof({ weight: 4, arbitrary: fc.constant(undefined) }, arbitrary);
const condition = rarely(fc.oneof(fc.record({ if_num: number }), fc.constant({ if_absent: true })));
const amount = {
  by: number,
  min: rarely(fc.bigInt(-2n, 0n)),
  max: rarely(fc.bigInt(0n, 2n)),
  create: fc.boolean(),
};
const operation = fc
  .tuple(
    fc.oneof(
      fc.record({ op: fc.constant('set'), info_key: key, info_num: number }),
      fc.record({ op: fc.constant('increment'), info_key: key, ...amount }),
      fc.record({ op: fc.constant('delete'), info_key: key }),
    ),
    condition,
  )
  .map(([fields, guard]) => ({ ...fields, ...guard }));

const writes = {
  create: (model, { info_key, info_num }) => [
    apply(model, { op: 'set', info_key, info_num, if_absent: true }) === 200 ? 201 : 409,
    ['POST', '', { info_key, info_num }],
  ],
  put: (model, { info_key, info_num }) => {
    const status = find(model, info_key) ? 200 : 201;
    apply(model, { op: 'set', info_key, info_num });
    return [status, ['PUT', at(info_key), { info_num }]];
  },
  increment: (model, { info_key, amount }) => [
    apply(model, { op: 'increment', info_key, ...amount }),
    ['POST', `${at(info_key)}/increment`, amount],
  ],
  rename: (model, { info_key, to }) => [
    rename(model, info_key, to),
    ['PATCH', at(info_key), { info_key: to }],
  ],
  delete: (model, { info_key }) => [
    apply(model, { op: 'delete', info_key }) === 200 ? 204 : 404,
    ['DELETE', at(info_key)],
  ],
  transact: (model, { operations }) => [
    transact(model, operations),
    ['POST', '/transactions', { operations }],
  ],
};

const step = fc.record({
  write: fc.constantFrom(...Object.keys(writes)),
  onOther: fc.boolean(),
  info_key: key,
  to: key,
  info_num: number,
  amount: fc.record(amount),
  operations: fc.array(operation, { minLength: 1, maxLength: 3 }),
  prefix: fc.constantFrom('', 'a', 'a:', 'a:1'),
});

const asJson = (value) => JSON.stringify(value, (_, v) => (typeof v === 'bigint' ? `${v}` : v));

/** The same few reads recur, so each is often cached when a write makes it out of date. */
async function expectReads(client, model: Model, { info_key, prefix }) {
  const read = async (path) => (await client.get(`${path}int64=string`)).body;
  const board = model
    .filter((row) => row.info_key.startsWith(prefix))
    .sort((a, b) => Number(b.info_num - a.info_num));
  const [one, top, { sum }, { rank }] = await Promise.all([
    read(`${at(info_key)}?`),
    read(`?prefix=${prefix}&sort=-info_num&`),
    read(`/sum?prefix=${prefix}&`),
    read(`${at(info_key)}/rank?prefix=${prefix}&`),
  ]);
  expect(one.info_num).toBe(find(model, info_key)?.info_num.toString());
  expect(top.items).toMatchObject(JSON.parse(asJson(board)));
  expect(sum).toBe(String(board.reduce((total, row) => total + row.info_num, 0n)));
  expect(rank ?? 0).toBe(board.indexOf(find(model, info_key)) + 1);
}

describe.each(stacks)('the API on $name', (stack) => {
  deploy(stack, 'open', 'keyed');

  it('behaves as a plain list of counters would', async () => {
    const property = fc.asyncProperty(
      fc.array(step, { maxLength: 40, size: 'max' }),
      async (steps) => {
        await clear();
        const counters: Model = [];
        for (const step of steps) {
          const [writer, reader] = step.onOther ? [other, api] : [api, other];
          const [status, [method, path, body]] = writes[step.write](counters, step);
          expect((await writer.request(method, path, asJson(body))).status).toBe(status);
          await expectReads(reader, counters, step);
        }
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 15 });
  }, 120_000);
});
