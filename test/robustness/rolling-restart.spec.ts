import {
  describeWith,
  eventually,
  mariadbStack,
  startEdge,
  startPeers,
  untilLeased,
} from '../support/index.js';
import { isAnswer } from './checkers/deadlines.js';
import { checkFresh } from './checkers/fresh.js';
import { checkMonotonic } from './checkers/monotonic.js';
import { History } from './history.js';
import { Workload } from './workload.js';

describeWith(
  'mariadb',
  'redis',
  'nginx',
)('three instances behind the edge', () => {
  it('restart in turn under load, with no failed request and no stale read', async () => {
    const env = await mariadbStack.create();
    const instances = await startPeers(env, env, env);
    const { http } = await startEdge(instances, { WORKERS: '4', REDIS_URL: env.REDIS_URL });
    const [history, targets] = [new History(), [{ name: 'edge', http }]];
    const workload = new Workload(
      {
        history,
        readTargets: targets,
        writeTargets: targets,
        clientsPerTarget: { readers: 8, writers: 8 },
      },
      'rolling',
    );
    const untilCaching = () => {
      const from = history.reads.length;
      return eventually(() => history.reads.slice(from).some(({ level }) => level === 'dict'));
    };

    await workload.start();
    try {
      for (const instance of instances) {
        await untilCaching();
        expect(await instance.stop()).toBe(0);
        await instance.start();
        await untilLeased(...instances);
      }
      await untilCaching();
    } finally {
      await workload.stop();
    }

    expect(history.exchanges.filter((exchange) => !isAnswer(exchange))).toEqual([]);
    expect([checkFresh(history), checkMonotonic(history)]).toEqual([[], []]);
    expect(history.increments.length).toBeGreaterThan(0);
  });
});
