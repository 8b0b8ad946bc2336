import { setImmediate as endOfTurn } from 'node:timers/promises';

import { Lane } from './lane.js';
import { Demand } from './query.js';

function setUp(limits) {
  const lane = new Lane('scans', limits);
  const running = new Map();
  const run = (name, weight, caller?) =>
    lane
      .run(() => new Promise((end) => running.set(name, end)), new Demand(caller), weight)
      .catch((error) => error.code);
  const started = () =>
    endOfTurn()
      .then(endOfTurn)
      .then(() => [...running.keys()].join(''));
  return { run, started, end: (name) => running.get(name)(name) };
}

describe('Lane', () => {
  it('runs jobs in order as far as their weight fits, and refuses past its bound', async () => {
    const { run, started, end } = setUp({ running: 3, waiting: 3 });
    const [a, , , d] = [run('a', 2), run('b', 2), run('c', 1), run('d', 1)];
    expect([await started(), await d]).toEqual(['a', 'unavailable']);
    end('a');
    expect([await a, await started()]).toEqual(['a', 'abc']);
  });

  it('never starts a job whose caller has left', async () => {
    const { run, started, end } = setUp({ running: 1, waiting: 9 });
    const [, b] = [run('a', 1), run('b', 1, () => false), run('c', 1)];
    await started();
    end('a');
    expect([await b, await started()]).toEqual(['unavailable', 'ac']);
  });
});
