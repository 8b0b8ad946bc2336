import { describeWith, has } from '../support/index.js';
import { bundle } from '../support/jest/bundle.js';
import { faultsOf } from './faults.js';
import { runChaos } from './run.js';
import { planRound } from './schedule.js';
import { SERVICE, startWorld } from './world.js';

const withEdge = has('nginx');
const faults = faultsOf({ withEdge });
const pace = { longestFaultMs: 1_500, longestCalmMs: 200, overlap: 0 };

it('plans every fault, and the same round again from the same seed', () => {
  const plan = (seed) => planRound(seed, 0, Object.keys(faults), pace);
  expect(plan('a')).toEqual(plan('a'));
  expect(plan('a')).not.toEqual(plan('b'));
  expect(
    plan('a')
      .map(({ strikes }) => strikes[0].fault)
      .sort(),
  ).toEqual(Object.keys(faults).sort());
});

describeWith(
  'mariadb',
  'redis',
  'cc',
)('three instances under every fault', () => {
  it('keep each promise', async () => {
    const options = { ...pace, faults, seed: 'short', operations: 0, graceMs: 3_000 };
    const world = await startWorld({ withEdge, entry: await bundle(SERVICE) });
    const { violations, summary } = await runChaos(world, options);

    expect(Object.values(violations).flatMap((found) => found.slice(0, 10))).toEqual([]);
    for (const ending of ['read memory', 'read redis', 'read database', 'write answered']) {
      expect(summary.endings).toHaveProperty([ending]);
      expect(summary.items).toHaveProperty([ending]);
    }
    expect(summary.changes).toHaveProperty('return');
    expect('edge read dict' in summary.endings).toBe(withEdge);
  }, 300_000);
});
