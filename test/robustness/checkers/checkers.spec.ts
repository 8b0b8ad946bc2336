import * as fc from 'fast-check';
import { History } from '../history.js';
import { checkDeadlines } from './deadlines.js';
import { checkDurable } from './durable.js';
import { checkFresh } from './fresh.js';
import { checkMonotonic } from './monotonic.js';
import { checkOnce } from './once.js';

const historyOf = (parts) => Object.assign(new History(), parts);
const read = (start, end, value, keys = ['k']) => ({ start, end, value, keys });
const add = (start, end, answers, outcome = 'acknowledged', key = 'k') => ({
  key,
  start,
  end,
  answers,
  outcome,
});
const assign = (start, end, value, outcome = 'acknowledged') => ({
  key: 'k',
  start,
  end,
  value,
  outcome,
});

describe('Monotonic', () => {
  const sum = (start, end, value) => read(start, end, value, ['k', 'j']);

  it.each([
    ['falls between two reads', [read(1, 2, 5), read(3, 4, 4)], 1],
    ['differs between reads that overlap', [read(1, 4, 5), read(3, 5, 4)], 0],
    ['rises', [read(1, 2, 4), read(3, 4, 5)], 0],
    ['has a sum that falls', [sum(1, 2, 5), sum(3, 4, 4)], 1],
    ['has a sum below the parts shown', [read(1, 2, 3), read(1, 2, 2, ['j']), sum(3, 4, 4)], 1],
  ])('judges a counter that %s', (_, reads, violations) => {
    expect(checkMonotonic(historyOf({ reads }))).toHaveLength(violations);
  });

  const assignments = [assign(1, 2, null), assign(10, 20, 1), assign(30, 90, 2), assign(35, 95, 3)];

  it.each([
    ['the old value after the new, during its write', [read(40, 41, 2), read(42, 43, 1)], 1],
    ['the old value before the new', [read(40, 41, 1), read(42, 43, 2)], 0],
    ['absence after a value, during its write', [read(11, 12, 1), read(13, 14, null)], 1],
    ['overlapping writes in either order', [read(40, 41, 3), read(42, 43, 2)], 0],
    [
      'a value again after one that began later',
      [read(31, 32, 2), read(40, 41, 3), read(42, 43, 2)],
      1,
    ],
  ])('judges a register that shows %s', (_, reads, violations) => {
    expect(checkMonotonic(historyOf({ assignments, reads }))).toHaveLength(violations);
  });
});

describe('Fresh', () => {
  const increments = [
    add(10, 20, [1]),
    add(30, 40, [2]),
    add(50, 60, [], 'not_applied'),
    add(10, 20, [1], 'acknowledged', 'j'),
  ];

  it.each([
    ['the old value during a write', read(35, 45, 1), 0],
    ['the new value during a write', read(25, 35, 2), 0],
    ['the old value after a write', read(41, 42, 1), 1],
    ['a value from the future', read(21, 29, 2), 1],
    ['a write that was not applied', read(70, 71, 3), 1],
    ['a counter gone missing', read(21, 22, null), 1],
    ['a current sum', read(41, 42, 3, ['k', 'j']), 0],
    ['an old sum', read(41, 42, 2, ['k', 'j']), 1],
  ])('judges a counter that shows %s', (_, seen, violations) => {
    expect(checkFresh(historyOf({ increments, reads: [seen] }))).toHaveLength(violations);
  });

  const assignments = [
    assign(10, 20, 1),
    assign(30, 40, null),
    assign(50, 60, 2, 'unknown'),
    assign(70, 80, 3),
    assign(75, 85, 4),
  ];

  it.each([
    ['nothing before any write', read(1, 2, null), 0],
    ['nothing after a set', read(21, 22, null), 1],
    ['a value before it was set', read(1, 2, 1), 1],
    ['a deleted value', read(41, 42, 1), 1],
    ['a write of unknown outcome that landed late', read(90, 91, 2), 0],
    ['either of two overlapping writes', read(90, 91, 3), 0],
    ['an overwritten delete', read(90, 91, null), 1],
    ['a value that nobody wrote', read(90, 91, 9), 1],
  ])('judges a register that shows %s', (_, seen, violations) => {
    expect(checkFresh(historyOf({ assignments, reads: [seen] }))).toHaveLength(violations);
  });
});

describe('Durable', () => {
  it.each([
    ['all writes kept', { increments: [add(1, 2, [1]), add(3, 4, [2])], stored: { k: 2 } }, 0],
    ['an unknown write lost', { increments: [add(1, 2, [], 'unknown')], stored: { k: 0 } }, 0],
    [
      'the last increment lost',
      { increments: [add(1, 2, [1]), add(3, 4, [2])], stored: { k: 1 } },
      1,
    ],
    [
      'an increment overwritten',
      { increments: [add(1, 2, [1]), add(3, 4, [1])], stored: { k: 1 } },
      1,
    ],
    ['a set lost', { assignments: [assign(1, 2, 1), assign(3, 4, 2)], stored: { k: 1 } }, 1],
    ['a delete lost', { assignments: [assign(1, 2, 1), assign(3, 4, null)], stored: { k: 1 } }, 1],
  ])('judges %s', (_, parts, violations) => {
    expect(checkDurable(historyOf(parts))).toHaveLength(violations);
  });
});

describe('Once', () => {
  it.each([
    ['a replay', add(1, 2, [1, 1]), 1, 0],
    ['an unknown write that landed', add(1, 2, [], 'unknown'), 1, 0],
    ['a replay with another answer', add(1, 2, [1, 0]), 1, 1],
    ['a write applied twice', add(1, 2, [2]), 2, 1],
    ['a write applied though said not to be', add(1, 2, [], 'not_applied'), 1, 1],
  ])('judges %s', (_, increment, k, violations) => {
    expect(checkOnce(historyOf({ increments: [increment], stored: { k } }))).toHaveLength(
      violations,
    );
  });
});

describe('deadlines', () => {
  const outages = [{ target: 'frozen', start: 100, end: 200 }];

  it.each([
    ['a slow write', { kind: 'write', end: 9_000 }, 0],
    ['a late write', { kind: 'write', end: 10_001 }, 1],
    ['a late read', { end: 5_001 }, 1],
    ['a late read of a frozen instance', { end: 5_001, target: 'frozen' }, 0],
    ['a late read after the thaw', { start: 201, end: 6_000, target: 'frozen' }, 1],
    ['a documented 503', { status: 503, code: 'unavailable' }, 0],
    ['a 503 that hides the outcome', { kind: 'write', status: 503, code: 'unavailable' }, 1],
    ['a 500', { status: 500 }, 1],
    ['a broken connection', { status: 0 }, 1],
  ])('judges %s', (_, fields, violations) => {
    const exchanges = [{ kind: 'read', target: 'a', start: 0, end: 1, status: 200, ...fields }];
    expect(checkDeadlines(historyOf({ exchanges, outages }))).toHaveLength(violations);
  });
});

it('accepts any history in which each operation takes effect at one instant of its span', () => {
  const step = fc.record({
    op: fc.constantFrom('add', 'set', 'delete', 'read'),
    before: fc.nat(5),
    after: fc.nat(5),
    outcome: fc.constantFrom('acknowledged', 'unknown'),
  });
  const property = fc.property(fc.array(step, { size: 'medium' }), (steps) => {
    const [increments, assignments, reads] = [[], [assign(-9, -8, null)], []];
    let [count, register] = [0, null];
    steps.forEach(({ op, before, after, outcome }, now) => {
      const [start, end] = [now - before - 0.1, now + after + 0.1];
      if (op === 'add') increments.push(add(start, end, [++count], outcome, 'c'));
      else if (op === 'read')
        reads.push(read(start, end, count, ['c']), read(start, end, register));
      else assignments.push(assign(start, end, (register = op === 'set' ? now : null), outcome));
    });
    const history = historyOf({
      increments,
      assignments,
      reads,
      stored: { c: count, k: register },
    });
    expect([checkFresh, checkDurable, checkOnce].flatMap((check) => check(history))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
