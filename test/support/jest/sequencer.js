import Sequencer from '@jest/test-sequencer';

/** The files that take longest. Those that load the machine are set apart by some that mostly wait. */
const SLOW = [
  ...['robustness', 'database-faults', 'consistency', 'redis-faults', 'bounded-work'],
  ...['changing-servers', 'pruning', 'group', 'copy', 'adopt', 'boards', 'differential'],
  ...['flash-sale', 'clusters', 'cache/package', 'rolling-restart'],
];

function rank({ path }) {
  const index = SLOW.findIndex((name) => path.endsWith(`/${name}.spec.ts`));
  return index < 0 ? SLOW.length : index;
}

/** With no timings from an earlier run, Jest goes by size, and may end on one long file alone. */
export default class SlowFirst extends Sequencer {
  async sort(tests) {
    return (await super.sort(tests)).sort((a, b) => rank(a) - rank(b));
  }
}
