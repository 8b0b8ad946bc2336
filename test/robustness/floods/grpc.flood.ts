import { fileURLToPath } from 'node:url';
import { setTimeout as sleep } from 'node:timers/promises';
import { startGrpcInstance, type GrpcInstance } from '../../support/grpc.js';
import { mariadbStack, readCounter, run, setCounter } from '../../support/index.js';
import { bystanders, noneFailed, residentMb, SMALL_HEAP, type Flood } from './flood.js';
import type { Load } from './grpc-load.js';

const LOAD = fileURLToPath(new URL('grpc-load.ts', import.meta.url));

const increments = (info_key: string) => ({ method: 'Increment', request: { info_key } });
const LOADS: Record<string, Omit<Load, 'address' | 'seconds'> & { seconds?: number }> = {
  'increments on 1 connection': { ...increments('few'), connections: 1, calls: 60_000 },
  'increments on 200 connections': { ...increments('many'), connections: 200, calls: 60_000 },
  'increments with keys on 60 connections': {
    ...increments('keyed'),
    keyed: true,
    connections: 60,
    calls: 60_000,
  },
  reads: { method: 'Get', request: { info_key: 'few' }, connections: 200, calls: 60_000 },
  watches: {
    method: 'Watch',
    request: { key: ['few'] },
    connections: 20,
    calls: 20_000,
    seconds: 12,
  },
  'unfinished messages': {
    ...increments('few'),
    unfinished: true,
    connections: 20,
    calls: 1000,
    seconds: 15,
  },
};

/** Runs a load, and meanwhile watches memory, gRPC's health check and callers of REST. */
async function observe(service: GrpcInstance, load: Load) {
  let isOver = false;
  const args = ['--import', 'tsx', LOAD, JSON.stringify(load)];
  const done = run({ file: process.execPath, args }).finally(() => (isOver = true));
  const seen = { peakMb: 0, restMaxMs: 0, healthMaxMs: 0, othersFailed: false };
  const checkHealth = async () => {
    for (; !isOver; await sleep(50)) {
      const startMs = performance.now();
      seen.othersFailed ||= (await service.health.call('Check')).body?.status !== 'SERVING';
      seen.healthMaxMs = Math.max(seen.healthMaxMs, Math.round(performance.now() - startMs));
      seen.peakMb = Math.max(seen.peakMb, residentMb(service));
    }
  };
  const callRest = async () => {
    while (!isOver) {
      const figures = await bystanders(service.url, 1);
      seen.othersFailed ||= !noneFailed(figures);
      seen.restMaxMs = Math.max(seen.restMaxMs, ...Object.values(figures).map(({ max }) => max));
    }
  };
  const [{ output }] = await Promise.all([done, checkHealth(), callRest()]);
  const result: { ends: Record<string, number>; lastEndMs: number } = JSON.parse(output);
  return { ...result, ...seen };
}

export const flood: Flood = async () => {
  const service = await startGrpcInstance({ ...(await mariadbStack.create()), ...SMALL_HEAP });
  for (const key of ['few', 'many', 'keyed']) await setCounter(service, key, 0);
  const checks: Record<string, boolean> = {};

  for (const [name, load] of Object.entries(LOADS)) {
    const seen = await observe(service, { address: service.grpc.address, seconds: 60, ...load });
    console.log(name, JSON.stringify(seen));
    const { OK = 0, open, unavailable = 0, not_applied = 0, closed = 0 } = seen.ends;
    const refused = unavailable + not_applied + (load.unfinished ? closed : 0);
    checks[`${name}: each is served or refused`] = load.seconds
      ? refused > 0 && refused + open === load.calls
      : OK + refused === load.calls;
    checks[`${name}: memory stays under 600 MB`] = seen.peakMb < 600;
    checks[`${name}: REST and health are served within 1.5 s`] =
      !seen.othersFailed && Math.max(seen.restMaxMs, seen.healthMaxMs) < 1500;
    if (name.startsWith('increments')) {
      const { info_key } = load.request as { info_key: string };
      const { body } = await readCounter(service, info_key);
      checks[`${name}: exactly those acknowledged are applied`] = OK > 0 && body.info_num === OK;
    }
  }

  await sleep(1000);
  const burst = Array.from({ length: 500 }, () =>
    service.grpc.call('Increment', { info_key: 'few' }),
  );
  const watch = service.grpc.stream('Watch', { key: ['few'] });
  checks['it recovers in full'] =
    (await Promise.all(burst)).every(({ status }) => status === 'OK') &&
    (await watch.next()).info_key === 'few';
  return checks;
};
