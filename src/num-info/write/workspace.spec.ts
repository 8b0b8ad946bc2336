import * as fc from 'fast-check';
import { keyOfChange } from '../history/recording.js';
import { timeOf } from '../num-info.entity.js';
import { RuleSet } from '../rules/rule-set.js';
import { commands } from './commands.js';
import { isDue, Workspace } from './workspace.js';

const NOW = 1000;
const KEYS = ['k:a', 'k:b', 'k:c', 'k:d', 'k:e'];
const rules = new RuleSet(1, [{ prefix: 'k:', min: 0n, history_days: 1 }]);

const keys = fc.constantFrom(...KEYS);
const amounts = fc.bigInt({ min: 0n, max: 9n });

/** Only holds expire here, so no unit may go. They may form chains and rings. */
const tables = fc
  .uniqueArray(fc.tuple(keys, amounts, keys, fc.constantFrom(NOW - 1, NOW, NOW + 1)), {
    selector: ([key]) => key,
  })
  .map((rows) =>
    rows.map(([info_key, info_num, returns_to, at], index) => ({
      id: index + 1,
      name: '',
      info_key,
      info_num,
      ...(returns_to !== info_key && { returns_to, expires_at: timeOf(at) }),
    })),
  );

const transfers = fc.tuple(keys, keys, amounts, fc.boolean()).map(([from, to, by, isHold]) =>
  commands.transaction({
    operations: [
      { op: 'increment', info_key: from, by: -by },
      {
        op: 'increment',
        info_key: to,
        by,
        create: true,
        ...(isHold && { ttl_ms: 5, returns_to: from }),
      },
    ],
  }),
);
const conserving = fc.oneof(
  transfers,
  fc.tuple(keys, keys).map(([key, info_key]) => commands.update(key, { info_key })),
  keys.map((key) => commands.update(key, { persist: true })),
);
const operations = fc.oneof(
  fc.record({ op: fc.constant('set'), info_key: keys, info_num: amounts }),
  fc.record({ op: fc.constant('delete'), info_key: keys }),
);
const anyCommand = fc.oneof(
  conserving,
  fc.array(operations, { minLength: 1 }).map((operations) => commands.batch({ operations })),
  keys.map((prefix) => commands.deleteByPrefix({ prefix })),
);

function run(table, list) {
  const workspace = new Workspace(table, { now: NOW, rules });
  for (const { info_key } of table) workspace.expire(info_key);
  for (const command of list) workspace.apply(command);
  return { history: workspace.history, left: workspace.rows.flatMap(({ after }) => after ?? []) };
}

const sumOf = (counters) => counters.reduce((sum, { info_num }) => sum + info_num, 0n);
const valuesOf = (counters) => new Map(counters.map((each) => [each.info_key, each.info_num]));

describe('Workspace', () => {
  it('conserves units through transfers, renames and returns', () => {
    fc.assert(
      fc.property(tables, fc.array(conserving), (table, list) => {
        const { left } = run(table, list);
        expect(sumOf(left)).toBe(sumOf(table));
        expect(left.filter((each) => isDue(each, NOW) || each.info_num < 0n)).toEqual([]);
      }),
      { seed: 16, numRuns: 300 },
    );
  });

  it('gives an increment with times what that many increments get', () => {
    const near = fc.constantFrom(0n, 2n ** 63n - 9n, 9n - 2n ** 63n);
    const offsets = fc.bigInt({ min: -8n, max: 8n });
    const some = (fields) => fc.record(fields, { requiredKeys: [] });
    const bounds = { min: fc.bigInt({ min: -8n, max: 0n }), max: fc.bigInt({ min: 0n, max: 8n }) };
    const property = fc.property(
      fc.option(fc.tuple(near, offsets).map(([from, offset]) => from + offset)),
      some({ ...bounds, history_days: fc.constant(1) }),
      some({ ...bounds, by: offsets, create: fc.boolean(), if_num: offsets }),
      fc.integer({ min: 1, max: 9 }),
      (info_num, rule, fields, times) => {
        const outcomeOf = (operations) => {
          const table = info_num === null ? [] : [{ id: 1, name: '', info_key: 'k', info_num }];
          const context = { now: NOW, rules: new RuleSet(1, [{ prefix: 'k', ...rule }]) };
          const workspace = new Workspace(table, context);
          const { items, refusals } = workspace.apply(commands.batch({ operations }));
          const refusal = Object.values(refusals)[0]?.message;
          const rows = workspace.rows.map(({ after, writes }) => [after, writes]);
          return [items.findLast(Boolean), refusal, rows, workspace.history];
        };
        const operation = { op: 'increment', info_key: 'k', ...fields };
        expect(outcomeOf([{ ...operation, times }])).toEqual(
          outcomeOf(Array(times).fill(operation)),
        );
      },
    );
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });

  it('records changes that replay to what is left', () => {
    fc.assert(
      fc.property(tables, fc.array(anyCommand), (table, list) => {
        const { history, left } = run(table, list);
        const values = valuesOf(table);
        for (const change of history) {
          const key = keyOfChange(change);
          expect(change.before?.info_num).toBe(values.get(key));
          if (change.after) values.set(key, change.after.info_num);
          else values.delete(key);
        }
        expect(values).toEqual(valuesOf(left));
      }),
      { seed: 16, numRuns: 300 },
    );
  });
});
