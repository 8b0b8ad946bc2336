import * as fc from 'fast-check';
import { Problem } from '#cache';
import { versionOf } from '../num-info.entity.js';
import { RuleSet } from '../rules/rule-set.js';
import { commands } from './commands.js';
import { decide } from './decide.js';

const five = { id: 1, name: 'Five', info_key: 'a', info_num: 5n };
const operation = (fields) =>
  commands.transaction({ operations: [{ info_key: 'a', ...fields }] }).steps[0];

function ending(step, current) {
  const next = decide(step, current, { now: 0, rules: new RuleSet() });
  return next instanceof Problem ? next.code : (next?.info_num ?? null);
}

describe('decide', () => {
  it.each([
    ['create', commands.create({ info_key: 'a', info_num: 1 }), 'key_exists', 1n],
    ['set', commands.set('a', { info_num: 1 }), 1n, 1n],
    ['set if greater', commands.set('a', { info_num: 1, only_if: 'greater' }), 5n, 1n],
    ['set if less', commands.set('a', { info_num: 1, only_if: 'less' }), 1n, 1n],
    [
      'set if new',
      commands.set('a', { info_num: 1 }, { if_none_match: ['*'] }),
      'precondition_failed',
      1n,
    ],
    ['increment', commands.increment('a'), 6n, 'not_found'],
    ['increment or create', commands.increment('a', { create: true }), 6n, 1n],
    [
      'update this version',
      commands.update('a', { info_num: 1 }, { if_match: [versionOf(five)] }),
      1n,
      'not_found',
    ],
    [
      'delete another version',
      commands.delete('a', {}, { if_match: ['other'] }),
      'precondition_failed',
      'not_found',
    ],
    ['delete if 5', operation({ op: 'delete', if_num: 5 }), null, 'condition_failed'],
    [
      'increment if absent',
      operation({ op: 'increment', if_absent: true }),
      'condition_failed',
      1n,
    ],
  ])('%s: on a counter of 5, and on none', (_, step, present, absent) => {
    expect([ending(step, five), ending(step, null)]).toEqual([present, absent]);
  });

  it('adds exactly, unless that moves past a bound or out of 64 bits', () => {
    const [least, most] = [-(2n ** 63n), 2n ** 63n - 1n];
    const number = fc.oneof(fc.bigInt(-9n, 9n), fc.bigInt(least, most));
    const property = fc.property(number, number, number, (info_num, by, bound) => {
      const step = commands.increment('a', by < 0n ? { by, min: bound } : { by, max: bound });
      const sum = info_num + by;
      const passes = (by < 0n && sum < bound) || (by > 0n && sum > bound);
      expect(ending(step, { ...five, info_num })).toBe(passes ? 'out_of_bounds' : sum);
      const unbounded = ending(commands.increment('a', { by }), { ...five, info_num });
      expect(unbounded).toBe(sum < least || sum > most ? 'overflow' : sum);
    });
    fc.assert(property, { seed: 1 });
  });
});
