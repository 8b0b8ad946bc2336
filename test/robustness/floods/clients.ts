import { setTimeout as sleep } from 'node:timers/promises';
import { HttpClient, type Instance, type Reply } from '../../support/index.js';
import { percentile, residentMb } from './flood.js';

/** Clients that each ask again as soon as they are answered, until `hangUp`. */
export function startClients(
  url: string,
  count: number,
  send: (http: HttpClient) => Promise<Reply>,
) {
  const http = new HttpClient(url, { connections: Infinity });
  const times = { served: [] as number[], refused: [] as number[], failed: [] as number[] };
  let isOver = false;
  async function client(index: number) {
    await sleep(index);
    while (!isOver) {
      const startMs = performance.now();
      const { status } = await send(http).catch(() => ({ status: 0 }));
      const ending = status === 200 ? 'served' : status === 503 ? 'refused' : 'failed';
      if (!isOver) times[ending].push(performance.now() - startMs);
    }
  }
  for (let index = 0; index < count; index++) void client(index);
  return {
    hangUp() {
      isOver = true;
      http.close();
      const { served, refused, failed } = times;
      return {
        served: served.length,
        refused: refused.length,
        failed: failed.length,
        refusedP50Ms: percentile(refused, 0.5),
        refusedP99Ms: percentile(refused, 0.99),
      };
    },
  };
}

/** The instance's resident memory, once a second. */
export async function memoryOver(instance: Instance, seconds: number) {
  const samples: number[] = [];
  while (samples.length < seconds) samples.push(await sleep(1000).then(() => residentMb(instance)));
  const [early, late] = [samples.slice(0, seconds / 2), samples.slice(seconds / 2)];
  const peakMb = { firstHalf: Math.max(...early), secondHalf: Math.max(...late) };
  return { peakMb, isFlat: peakMb.secondHalf < 1.15 * peakMb.firstHalf };
}
