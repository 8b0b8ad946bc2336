import {
  concurrently,
  eventually,
  HttpClient,
  mariadbStack,
  metricsOf,
  setCounter,
  startPeers,
} from '../../support/index.js';
import { memoryOver } from './clients.js';
import { bystanders, noneFailed, percentile, SMALL_HEAP, type Flood } from './flood.js';

const WATCHES = 5000;
const KEYS = 100;
const SECONDS = 40;

/** Watches of 100 keys each, of which one is the same for all. */
export const flood: Flood = async () => {
  const [instance] = await startPeers({ ...(await mariadbStack.create()), ...SMALL_HEAP });
  const quiet = await bystanders(instance.url, 5);
  const http = new HttpClient(instance.url, { connections: Infinity, timeoutMs: 120_000 });

  async function watch(index: number) {
    const keys = Array.from({ length: KEYS - 1 }, (_, n) => `key=w:${index}:${n}`);
    const startMs = performance.now();
    const stream = await http.open('GET', `/v1/num-infos/watch?key=shared&${keys.join('&')}`);
    const state = { isOpen: true, text: '', ms: performance.now() - startMs };
    stream.on('error', () => undefined).on('close', () => (state.isOpen = false));
    stream
      .setEncoding('utf8')
      .on('data', (text: string) => (state.text = state.text.slice(-200) + text));
    return state;
  }
  const [watches, opening] = await Promise.all([
    concurrently(WATCHES, 200, watch),
    bystanders(instance.url, 10),
  ]);
  const [held, { peakMb, isFlat }] = await Promise.all([
    bystanders(instance.url, SECONDS),
    memoryOver(instance, SECONDS),
  ]);
  const open = watches.filter(({ isOpen }) => isOpen);
  const refusalsMs = watches.filter(({ isOpen }) => !isOpen).map(({ ms }) => ms);

  const loads = async () => (await metricsOf(instance))['numinfo_reads_total{level="memory"}'];
  const [loadsBefore, changedMs] = [await loads(), performance.now()];
  await setCounter(instance, 'shared', 77);
  await eventually(() => open.every(({ text }) => text.includes('"info_num":77')));
  const allToldMs = Math.round(performance.now() - changedMs);
  const readsPerWatch = ((await loads()) - loadsBefore) / open.length;

  http.close();
  const recovered = await eventually(async () => {
    const state = await watch(0);
    await eventually(() => state.text.includes('data:') || !state.isOpen);
    return state.isOpen;
  });
  const refusedP99Ms = percentile(refusalsMs, 0.99);
  console.log({
    quiet,
    opening,
    held,
    open: open.length,
    refusedP99Ms,
    peakMb,
    allToldMs,
    readsPerWatch,
  });
  return {
    'the excess was turned away within a second (p99)':
      refusalsMs.length > 0 && refusedP99Ms < 1000,
    'no other request failed': noneFailed(opening) && noneFailed(held),
    'memory stayed flat': isFlat,
    'a change cost each watch only that key': readsPerWatch < 2,
    'it recovered': recovered,
  };
};
