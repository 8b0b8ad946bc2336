import { mariadbStack, seedCounters, startPeers, type HttpClient } from '../../support/index.js';
import { memoryOver, startClients } from './clients.js';
import { bystanders, noneFailed, SMALL_HEAP, type Flood } from './flood.js';

const CLIENTS = 1000;
const KEYS = 900;
const ROWS = 100_000;
const SECONDS = 120;

/** Lookups that never hit. */
export const flood: Flood = async () => {
  const env = await mariadbStack.create();
  const [instance] = await startPeers({ ...env, ...SMALL_HEAP });
  await seedCounters(env.DATABASE_URL, 'p:', ROWS);
  const quiet = await bystanders(instance.url, 5);

  // Made beforehand, so that this process has time for the bystanders.
  const lists = Array.from({ length: 100 }, (_, list) =>
    Array.from({ length: KEYS - 1 }, (_, n) => `key=p:${list * KEYS + n}`).join('&'),
  );
  let serial = 0;
  const lookUp = (http: HttpClient) =>
    http.request('HEAD', `/v1/num-infos/lookup?key=${++serial}&${lists[serial % lists.length]}`);
  const clients = startClients(instance.url, CLIENTS, lookUp);
  const [flooded, { peakMb, isFlat }] = await Promise.all([
    bystanders(instance.url, SECONDS),
    memoryOver(instance, SECONDS),
  ]);
  const lookups = clients.hangUp();
  await bystanders(instance.url, 2);
  const after = await bystanders(instance.url, 3);

  console.log({ quiet, flooded, after, lookups, peakMb });
  return {
    'lookups were served or refused': lookups.served > 0 && lookups.failed === 0,
    // Large requests may queue for 1.5 s of CPU time, and a refusal is held for half a second.
    'refusals came within two seconds (median)': lookups.refusedP50Ms < 2000,
    'no other request failed': noneFailed(flooded),
    'memory stayed flat': isFlat,
    'it recovered': noneFailed(after) && (await lookUp(instance.http)).status === 200,
  };
};
