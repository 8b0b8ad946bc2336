import { describeWith } from '../support/index.js';
import { bundle } from '../support/jest/bundle.js';
import { groupFaults } from './group-faults.js';
import { runChaos } from './run.js';
import { SERVICE, startWorld } from './world.js';

// Each takes many seconds. The killed member rejoins, and clusters.spec.ts freezes and cuts off one.
// The other faults are in clusters.spec.ts, and all of them in `npm run chaos`.
const faults = Object.fromEntries(
  Object.entries(groupFaults).filter(([name]) => name.includes('primary-killed')),
);

describeWith(
  'mysql',
  'mysqlClient',
  'redis',
  'cc',
)('three instances on a group  that loses its primary', () => {
  it('keep each promise', async () => {
    const world = await startWorld({ engine: 'group', entry: await bundle(SERVICE) });
    const { violations, summary } = await runChaos(world, {
      faults,
      ...{ longestFaultMs: 1_500, longestCalmMs: 200, overlap: 0 },
      ...{ seed: 'short', operations: 0, graceMs: 3_000 },
    });

    expect(Object.values(violations).flatMap((found) => found.slice(0, 10))).toEqual([]);
    for (const ending of ['read memory', 'read unavailable', 'write answered']) {
      expect(summary.endings).toHaveProperty([ending]);
    }
    expect(summary.locksGranted).toBeGreaterThan(0);
  }, 400_000);
});
