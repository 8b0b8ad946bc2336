import { setTimeout as sleep } from 'node:timers/promises';
import {
  connectSql,
  mariadbStack,
  readCounter,
  setCounter,
  startPeers,
} from '../../support/index.js';
import { memoryOver } from './clients.js';
import { bystanders, noneFailed, SMALL_HEAP, type Flood } from './flood.js';

const SECONDS = 20;
const PER_SECOND = 20;

/** `stock` is locked from outside, while transactions on it and `buyer:N` keep coming. */
export const flood: Flood = async () => {
  const env = await mariadbStack.create();
  const [instance] = await startPeers({ ...env, ...SMALL_HEAP });
  await setCounter(instance, 'stock', 1_000_000);
  await bystanders(instance.url, 3);
  const quiet = await bystanders(instance.url, 5);

  const outsider = await connectSql(env.DATABASE_URL);
  await outsider.query('BEGIN');
  await outsider.query("SELECT 1 FROM num_info WHERE info_key = 'stock' FOR UPDATE");
  async function buy(n: number) {
    await sleep((n * 1000) / PER_SECOND);
    const startMs = performance.now();
    const operations = [
      { op: 'increment', info_key: `buyer:${n}`, create: true },
      { op: 'increment', info_key: 'stock', by: -1 },
    ];
    const { body } = await instance.http.post('/v1/num-infos/transactions', { operations });
    return { code: body.code ?? 'bought', ms: performance.now() - startMs };
  }
  const buying = Array.from({ length: SECONDS * PER_SECOND }, (_, n) => buy(n));
  const first = await bystanders(instance.url, 2);
  const [later, { peakMb, isFlat }] = await Promise.all([
    bystanders(instance.url, SECONDS - 2),
    memoryOver(instance, SECONDS - 2),
  ]);
  await outsider.query('ROLLBACK');

  const buyers = await Promise.all(buying);
  const count = (wanted: string) => buyers.filter(({ code }) => code === wanted).length;
  const [bought, refused] = [count('bought'), count('not_applied')];
  const slowestMs = Math.round(Math.max(...buyers.map(({ ms }) => ms)));
  const left = (await readCounter(instance, 'stock')).body.info_num;
  console.log({ quiet, first, later, bought, refused, slowestMs, peakMb });
  return {
    'no unrelated request failed': noneFailed(first) && noneFailed(later),
    'after 2 s, the median of unrelated writes was within 3x':
      later.write.p50 <= 3 * quiet.write.p50,
    'each buyer was answered in time': bought + refused === buyers.length && slowestMs < 10_000,
    'memory stayed flat': isFlat,
    'it recovered, and applied what it acknowledged': bought > 0 && left === 1_000_000 - bought,
  };
};
