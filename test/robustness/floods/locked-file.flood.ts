import { connectAny, increment, sqliteStack, startPeers } from '../../support/index.js';
import { memoryOver, startClients } from './clients.js';
import { bystanders, noneFailed, SMALL_HEAP, type Flood } from './flood.js';

const SECONDS = 20;

/** Another program holds SQLite's write lock, while 50 clients write. */
export const flood: Flood = async () => {
  const env = await sqliteStack.create();
  const [instance] = await startPeers({ ...env, ...SMALL_HEAP });
  const quiet = await bystanders(instance.url, 5);

  const outsider = await connectAny(env.DATABASE_URL);
  await outsider('BEGIN IMMEDIATE');
  const clients = startClients(instance.url, 50, (http) =>
    increment({ http }, `n:${Math.random()}`, { create: true }),
  );
  const [locked, { peakMb, isFlat }] = await Promise.all([
    bystanders(instance.url, SECONDS),
    memoryOver(instance, SECONDS),
  ]);
  const writes = clients.hangUp();
  await outsider('ROLLBACK');

  console.log({ quiet, locked, writes, peakMb });
  return {
    'reads were normal': locked.miss.failed === 0 && locked.miss.p99 <= 5 * quiet.miss.p99,
    'liveness answered within 250 ms': locked.live.max <= 250,
    'writes were refused by their deadline':
      writes.served + writes.failed === 0 &&
      Math.max(writes.refusedP99Ms, locked.write.max) < 10_000,
    'memory stayed flat': isFlat,
    'it recovered': noneFailed(await bystanders(instance.url, 2)),
  };
};
