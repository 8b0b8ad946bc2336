/**
 * Offers one instance twice what it can serve, and checks for prompt 503s, flat memory and full
 * recovery.
 *
 *     npm run overload -- [--seconds 600] [--load transactions|lists|refusals] [--commit-ms 0]
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import {
  HttpClient,
  mariadbStack,
  metricsOf,
  sql,
  startPeers,
  type Reply,
} from '../support/index.js';
import { runChecks } from './run-checks.js';

const MEASURE_SECONDS = 8;
const RECOVERY_SECONDS = 10;
const ROWS = 10;

const { values: options } = parseArgs({
  options: {
    seconds: { type: 'string', default: '600' },
    load: { type: 'string', default: 'transactions' },
    'commit-ms': { type: 'string', default: '0' },
  },
});

const increments = (count: number, prefix: string) =>
  Array.from({ length: count }, (_, n) => ({
    op: 'increment',
    info_key: prefix + n,
    create: true,
  }));
const transact = (operations: object[]) => {
  const body = JSON.stringify({ operations });
  return (http: HttpClient) => http.post('/v1/num-infos/transactions', body);
};

let serial = 0;
/** Each is dear for the service and cheap for this client, and fills a different queue. */
const loads: Record<string, (http: HttpClient) => Promise<Reply>> = {
  transactions: transact(increments(100, 'hit:')),
  lists: (http) =>
    http.request(
      'HEAD',
      `/v1/num-infos/key/row:${serial++ % 1000}/rank?prefix=row:&around=${1 + (Math.floor(serial / 1000) % 50)}`,
    ),
  refusals: transact([...increments(500, 'hit:'), { op: 'unknown' }]),
};

interface Sample {
  ending: 'served' | 'refused' | 'failed';
  ms: number;
}

let servedSoFar = 0;

async function sample(send: () => Promise<Reply>): Promise<Sample> {
  const start = performance.now();
  const { status, headers, body } = await send().catch(() => ({ status: 0 }) as Reply);
  const ms = performance.now() - start;
  if (status === (options.load === 'refusals' ? 400 : 200)) {
    servedSoFar++;
    return { ending: 'served', ms };
  }
  const refused = status === 503 && headers['retry-after'] && body?.code !== 'outcome_unknown';
  return { ending: refused ? 'refused' : 'failed', ms };
}

/** Clients that each wait for their answer, which finds what the service can serve. */
async function closedLoop(send: () => Promise<Reply>, seconds: number): Promise<Sample[]> {
  const samples: Sample[] = [];
  const endMs = performance.now() + seconds * 1000;
  const client = async () => {
    while (performance.now() < endMs) samples.push(await sample(send));
  };
  await Promise.all(Array.from({ length: 64 }, client));
  return samples;
}

/** Sends on a schedule, whatever becomes of earlier requests. Resolves when all are sent. */
async function offer(send: () => Promise<Reply>, perSecond: number, seconds: number) {
  const pending: Promise<Sample>[] = [];
  const startMs = performance.now();
  while (pending.length < perSecond * seconds) {
    await sleep(5);
    const due = Math.min((performance.now() - startMs) / 1000, seconds) * perSecond;
    while (pending.length < due) pending.push(sample(send));
  }
  return pending;
}

function summarise(samples: Sample[]) {
  const times = (wanted: Sample['ending']) =>
    samples
      .filter(({ ending }) => ending === wanted)
      .map(({ ms }) => Math.round(ms))
      .sort((a, b) => a - b);
  const [served, refused] = [times('served'), times('refused')];
  const p99 = (sorted: number[]) => sorted[Math.floor(sorted.length * 0.99)] ?? 0;
  return {
    served: served.length,
    refused: refused.length,
    failed: times('failed').length,
    servedP99Ms: p99(served),
    refusedP50Ms: refused[refused.length >> 1] ?? 0,
    refusedP99Ms: p99(refused),
  };
}

async function main(): Promise<Record<string, boolean>> {
  const load = loads[options.load];
  const [seconds, commitMs] = [Number(options.seconds), Number(options['commit-ms'])];
  if (!load) throw new Error(`--load must be one of ${Object.keys(loads).join(', ')}`);
  if (!(seconds > 0 && commitMs >= 0)) throw new Error('--seconds and --commit-ms take numbers');

  const env = await mariadbStack.create();
  // Small, so that the cache is full before memory is judged, and the lists keep missing.
  const [instance] = await startPeers({
    ...env,
    CACHE_MEMORY_MB: '8',
    BOARD_MEMORY_MB: '0',
    CACHE_TTL_SECONDS: '1',
  });
  await transact(increments(1000, 'row:'))(instance.http);
  if (commitMs > 0) {
    const delay = `DO SLEEP(${commitMs / 1000})`;
    await sql(
      env.DATABASE_URL,
      `CREATE TRIGGER slow BEFORE INSERT ON change_log FOR EACH ROW ${delay}`,
    );
  }
  const http = new HttpClient(instance.url, { connections: Infinity });
  const send = () => load(http);

  await closedLoop(send, 3);
  const startMs = performance.now();
  const measured = await closedLoop(send, MEASURE_SECONDS);
  const capacity = (summarise(measured).served / (performance.now() - startMs)) * 1000;
  console.log(`It serves ${capacity.toFixed(0)}/s. Offering twice that for ${seconds} s.`);

  const periods = [];
  for (let row = 0, rate = capacity; row < ROWS; row++) {
    const [before, beganMs] = [servedSoFar, performance.now()];
    const pending = await offer(send, 2 * rate, seconds / ROWS);
    // A longer queue makes larger batches, so it may serve more now than was measured.
    rate = Math.max(capacity, ((servedSoFar - before) / (performance.now() - beganMs)) * 1000);
    periods.push(Promise.all([Promise.all(pending), metricsOf(instance)]));
  }
  const ended = await Promise.all(periods);
  const rows = ended.map(([samples, scraped]) => ({
    ...summarise(samples),
    rssMb: Math.round(scraped.process_resident_memory_bytes / 2 ** 20),
    leased: scraped.numinfo_leased,
  }));
  const calm = await Promise.all(await offer(send, capacity / 2, RECOVERY_SECONDS));
  const recovery = summarise(calm);
  console.table({ ...rows, 'then half': recovery });
  const scraped = Object.entries(await metricsOf(instance));
  console.log(Object.fromEntries(scraped.filter(([name]) => name.includes('shed'))));
  console.log(`${instance.output.split('\n').length - 1} lines were logged.`);

  const overload = summarise(ended.flatMap(([samples]) => samples));
  const { sum } = (await http.get('/v1/num-infos/sum?prefix=hit:')).body;
  const peakMb = (part: typeof rows) => Math.max(...part.map(({ rssMb }) => rssMb));
  return {
    'it was overloaded: a third or more was refused': overload.refused > overload.served / 2,
    'every answer was a success or a 503 that changed nothing': overload.failed === 0,
    'it went on serving, at half its rate or more': overload.served > (capacity * seconds) / 2,
    'nine in ten periods refused within a second (p99)':
      rows.filter(({ refusedP99Ms }) => refusedP99Ms > 1000).length <= 1,
    'memory grew by under 15% in the second half':
      peakMb(rows.slice(ROWS / 2)) < 1.15 * peakMb(rows.slice(0, ROWS / 2)),
    'it recovered': recovery.served === calm.length,
    'only what was served was applied':
      sum === (options.load === 'transactions' ? servedSoFar * 100 : 0),
  };
}

await runChecks(main);
