import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import {
  cleanUp,
  concurrently,
  increment,
  LOOPBACK,
  createDatabase,
  startRedis,
  readCounter,
  setCounter,
  startPeers,
  warm,
} from '../support/index.js';
import { faultsOf } from './faults.js';
import { startWorld, type WorldOptions } from './world.js';

const FAULT_MS = 8_000;
/** A write that takes longer than this was held up. */
const SLOW_MS = 250;

const SERVICE_FAULTS = [
  'instance-leaves-and-joins',
  'instance-killed',
  'instance-frozen',
  'instance-frozen-in-transaction',
  'redis-killed',
  'redis-frozen',
];
const EDGE_FAULTS = [
  'edge-leaves-and-joins',
  'edge-killed',
  'edge-frozen',
  'instance-upstreams-killed',
  'instance-upstreams-frozen',
];

/** How long a fault elsewhere holds up writes on an instance that it spares. */
async function holdUps(names: string[], options: WorldOptions = {}): Promise<void> {
  const [world, faults] = [await startWorld(options), faultsOf(options)];
  const [victim, , spared] = world.main.nodes;
  await setCounter(spared, 'busy', 0);
  await setCounter(spared, 'quiet', 0);
  const table = {};

  for (const name of names) {
    await world.recovered();
    await sleep(2_000);
    await warm(spared.instance, 'quiet');
    const row = { writes: 0, failed: 0, slowestMs: 0, normalAfterMs: 0, hitsNotFromMemory: 0 };
    const began = performance.now();
    let over = false;
    const fault = faults[name]({ world, node: victim, linger: () => sleep(FAULT_MS) }).then(
      () => (over = true),
    );

    const keepVictimBusy = async () => {
      while (!over) await increment(victim, 'busy').catch(() => sleep(50));
    };
    const observe = async () => {
      while (!over && performance.now() - began < FAULT_MS) {
        const start = performance.now();
        if ((await increment(spared, 'busy')).status !== 200) row.failed++;
        const end = performance.now();
        row.writes++;
        row.slowestMs = Math.max(row.slowestMs, Math.round(end - start));
        if (end - start > SLOW_MS) row.normalAfterMs = Math.round(end - began);
        if ((await readCounter(spared, 'quiet')).level !== 'memory') row.hitsNotFromMemory++;
      }
    };
    await Promise.all([fault, keepVictimBusy(), observe()]);
    table[name] = row;
  }
  console.table(table);
}

/** Asks for `count` keys that do not exist, pipelined so that the client costs little. */
async function askForMissing(port: number, first: number, count: number): Promise<void> {
  const socket = connect(port, LOOPBACK).setEncoding('latin1');
  const request = (n: number) =>
    `GET /v1/num-infos/key/missing:${first + n} HTTP/1.1\r\nHost: ${LOOPBACK}:${port}\r\n${n === count - 1 ? 'Connection: close\r\n' : ''}\r\n`;
  let replies = '';
  socket.on('data', (text) => (replies += text));
  socket.write(Array.from({ length: count }, (_, n) => request(n)).join(''));
  await once(socket, 'close');
  const answered = replies.split('HTTP/1.1 404').length - 1;
  if (answered !== count) throw new Error(`Only ${answered} of ${count} missing keys got a 404`);
}

/** The resident memory of an instance and of Redis while ever more missing keys are read. */
async function memory(keys: number): Promise<void> {
  const batch = 250;
  const steps = 20;
  const redis = await startRedis();
  const [instance] = await startPeers({
    DATABASE_URL: await createDatabase(),
    REDIS_URL: redis.url,
  });
  const residentMb = ({ pid }) =>
    Math.round(Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)])) / 1024);
  const batchesPerStep = Math.ceil(keys / steps / batch);

  for (let step = 0; step < steps; step++) {
    await concurrently(batchesPerStep, 4, (n) =>
      askForMissing(instance.port, (step * batchesPerStep + n) * batch, batch),
    );
    const asked = (step + 1) * batchesPerStep * batch;
    console.log(
      `${asked} keys: instance ${residentMb(instance)} MB, Redis ${residentMb(redis)} MB`,
    );
  }
}

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { keys: { type: 'string', default: '10000000' } },
});
const measurement = {
  'hold-ups': () => holdUps(SERVICE_FAULTS),
  'edge-hold-ups': () => holdUps(EDGE_FAULTS, { withEdge: true }),
  memory: () => memory(Number(values.keys)),
}[positionals[0]];
if (!measurement || !(Number(values.keys) > 0)) {
  console.error(
    'Usage: npm run chaos:measure -- hold-ups | edge-hold-ups | memory [--keys 10000000]',
  );
  process.exit(2);
}
await measurement().finally(cleanUp);
