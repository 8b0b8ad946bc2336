/** Clients that never finish their bodies, never read their answers, or pipeline without end. */
import { connect, type Socket } from 'node:net';
import { HttpClient, LOOPBACK, startInstance, type Instance } from '../../support/index.js';
import { bystanders, noneFailed, percentile, residentMb, SMALL_HEAP, type Flood } from './flood.js';

const BASE = '/v1/num-infos';
const OWNER = { authorization: 'Bearer owner' };
const KEY = `Authorization: ${OWNER.authorization}\r\n`;
const CLIENTS = 200;
const WAVES = 4;
const PROMPT_MS = 2000;
/** Unbounded, each wave would add 200 MB or more. */
const MAX_GROWTH_MB = 100;
const MAX_RESIDENT_MB = 600;

const head = (line: string, headers = '') => `${line} HTTP/1.1\r\nHost: a\r\n${headers}\r\n`;
const unfinished = (path: string, headers = '') =>
  head(`POST ${BASE}${path}`, `${headers}Content-Length: 1000000\r\n`) + ' '.repeat(999_999);
const LOCK = '{"ttl_ms":1,"wait_ms":30000}';

/** What each client sends, and the status that it is refused with, if it reads. */
const KINDS: Record<string, [bytes: string, refusal?: number]> = {
  'no key': [unfinished('/transactions'), 401],
  guests: [unfinished('/key/pub:a/increment'), 503],
  'with a key': [unfinished('/transactions', KEY), 503],
  'never reading': [head(`GET ${BASE}?prefix=pub:&limit=1000`).repeat(30)],
  pipelining: [
    head('POST /v1/locks/held', `${KEY}Content-Length: ${LOCK.length}\r\n`) +
      LOCK +
      head('GET /').repeat(200),
  ],
};

/** Adds clients, and calls as a bystander until the instance has accepted them all. */
async function wave(instance: Instance, open: () => void) {
  for (let client = 0; client < CLIENTS; client++) open();
  let isAccepted = false;
  const last = new HttpClient(instance.url).get('/health/live').finally(() => (isAccepted = true));
  const figures = [];
  do figures.push(await bystanders(instance.url, 1, OWNER));
  while (!isAccepted);
  await last;
  return [...figures, await bystanders(instance.url, 1, OWNER)];
}

async function waves(instance: Instance, kind: string, bytes: Buffer, refusal?: number) {
  const sockets: Socket[] = [];
  const refusedMs: number[] = [];
  const open = () => {
    const startMs = performance.now();
    const socket = connect(instance.port, LOOPBACK).on('error', () => undefined);
    sockets.push(socket);
    socket.write(bytes);
    if (!refusal) return;
    socket.once('data', (answer) => {
      if (answer.includes(`HTTP/1.1 ${refusal}`)) refusedMs.push(performance.now() - startMs);
    });
  };

  const [figures, memoryMb] = [[] as Awaited<ReturnType<typeof wave>>, [residentMb(instance)]];
  while (memoryMb.length <= WAVES) {
    figures.push(...(await wave(instance, open)));
    memoryMb.push(residentMb(instance));
  }
  for (const socket of sockets) socket.destroy();

  const medianMs = percentile(refusedMs, 0.5);
  const slowestMs = Math.max(
    ...figures.flatMap((each) => Object.values(each).map(({ max }) => max)),
  );
  console.log(
    `${kind}: resident MB by wave ${memoryMb.join(' ')}; slowest bystander ${slowestMs} ms`,
  );
  if (refusal)
    console.log(`  ${refusedMs.length} of ${sockets.length} refused, p50 ${medianMs} ms`);
  const isPrompt = refusedMs.length > 0.8 * sockets.length && medianMs < PROMPT_MS;
  const isFlat = memoryMb[WAVES] - memoryMb[WAVES - 2] < MAX_GROWTH_MB;
  return {
    ...(refusal && { [`${kind}: prompt refusals`]: isPrompt }),
    [`${kind}: flat memory`]: isFlat && Math.max(...memoryMb) < MAX_RESIDENT_MB,
    [`${kind}: no bystander fails`]: figures.every(noneFailed),
  };
}

export const flood: Flood = async () => {
  const operations = Array.from({ length: 1000 }, (_, n) => ({
    op: 'set',
    info_key: `pub:${n}`,
    info_num: n,
    name: 'n'.repeat(255),
  }));
  const checks: Record<string, boolean> = {};
  for (const [kind, [bytes, refusal]] of Object.entries(KINDS)) {
    const instance = await startInstance({
      ...SMALL_HEAP,
      API_KEYS: 'admin:owner',
      PUBLIC_READ_PREFIXES: 'pub:',
      PUBLIC_INCREMENT_PREFIXES: 'pub:',
    });
    const owner = new HttpClient(instance.url, { headers: OWNER });
    await owner.post(`${BASE}/transactions`, { operations });
    await owner.post('/v1/locks/held', { ttl_ms: 600_000 });
    Object.assign(checks, await waves(instance, kind, Buffer.from(bytes), refusal));

    const large = await owner.post(`${BASE}/transactions`, { operations });
    const after = await bystanders(instance.url, 1, OWNER);
    checks[`${kind}: full recovery`] = large.status === 200 && noneFailed(after);
    await instance.kill();
  }
  return checks;
};
