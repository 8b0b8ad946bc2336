import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  eventually,
  keyPath,
  mariadbStack,
  seedCounters,
  sql,
  sqliteStack,
  startPeers,
  type HttpClient,
  type Instance,
  type Stack,
} from '../../support/index.js';
import { memoryOver, startClients } from './clients.js';
import { bystanders, noneFailed, SMALL_HEAP, type Flood } from './flood.js';

const ROWS = 1_000_000;
const CLIENTS = 200;
const SECONDS = 30;
const DOCUMENTED_CONNECTIONS = 32;

const anyRank = (http: HttpClient) =>
  http.get(`${keyPath(`p:${Math.floor(Math.random() * ROWS)}`)}/rank?prefix=p:&around=5`);

/** How many connections the database has from the instance, and how many scans run. */
async function loadOn(url: string, { pid }: Instance) {
  if (url.startsWith('sqlite:')) {
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
    const isBusy = (child: string) => / [RD] /.test(readFileSync(`/proc/${child}/stat`, 'utf8'));
    return { connections: 0, scans: children.filter(isBusy).length };
  }
  const sessions = await sql(
    url,
    'SELECT info FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID()',
  );
  const scans = sessions.filter(({ info }) => String(info).includes('my_num'));
  return { connections: sessions.length, scans: scans.length };
}

async function floodOn(stack: Stack) {
  const env = await stack.create();
  const [instance] = await startPeers({ ...env, ...SMALL_HEAP, BOARD_MEMORY_MB: '0' });
  await instance.stop();
  await seedCounters(env.DATABASE_URL, 'p:', ROWS);
  await instance.start();
  await bystanders(instance.url, 5);
  const quiet = await bystanders(instance.url, SECONDS / 2);

  const clients = startClients(instance.url, CLIENTS, anyRank);
  const measuring = Promise.all([bystanders(instance.url, SECONDS), memoryOver(instance, SECONDS)]);
  let connections = 0;
  for (let second = 0; second < SECONDS; second++, await sleep(1000)) {
    connections = Math.max(connections, (await loadOn(env.DATABASE_URL, instance)).connections);
  }
  const [flooded, { peakMb, isFlat }] = await measuring;

  const scansNow = async () => (await loadOn(env.DATABASE_URL, instance)).scans;
  await eventually(async () => (await scansNow()) > 0);
  const scans = clients.hangUp();
  const hungUpMs = performance.now();
  let outlivedMs = 0;
  for (; performance.now() < hungUpMs + 5000; await sleep(10)) {
    if ((await scansNow().catch(() => 0)) > 0)
      outlivedMs = Math.round(performance.now() - hungUpMs);
  }

  console.log(stack.name, { quiet, flooded, scans, connections, peakMb, outlivedMs });
  const checks = {
    'scans were served or refused': scans.served > 0 && scans.refused > 0 && scans.failed === 0,
    'refusals came within a second (median)': scans.refusedP50Ms < 1000,
    'no other request failed': noneFailed(flooded),
    'misses kept a p99 within 5x': flooded.miss.p99 <= 5 * quiet.miss.p99,
    'writes kept a p99 within 5x': flooded.write.p99 <= 5 * quiet.write.p99,
    'liveness answered within 250 ms': flooded.live.max <= 250,
    'connections stayed within the documented number': connections <= DOCUMENTED_CONNECTIONS,
    'no scan outlived its caller by a second': outlivedMs <= 1000,
    'memory stayed flat': isFlat,
    'it recovered': (await anyRank(instance.http)).status === 200,
  };
  await instance.stop();
  return Object.entries(checks).map(([check, held]) => [`${stack.name}: ${check}`, held]);
}

/** Ranks with neighbours, among a million that have no index. */
export const flood: Flood = async () =>
  Object.fromEntries([...(await floodOn(mariadbStack)), ...(await floodOn(sqliteStack))]);
