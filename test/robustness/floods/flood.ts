import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { HttpClient, keyPath, type Instance, type Reply } from '../../support/index.js';

/** Prints its figures, and gives each check with whether it held. */
export type Flood = () => Promise<Record<string, boolean>>;

/** Settings for an instance that is to be flooded. */
export const SMALL_HEAP = { NODE_OPTIONS: '--max-old-space-size=512' };

export function percentile(values: number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  return Math.round((sorted[Math.floor(sorted.length * share)] ?? 0) * 10) / 10;
}

export function residentMb({ pid }: Pick<Instance, 'pid'>): number {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  return Math.round(Number(/VmRSS:\s*(\d+)/.exec(status)?.[1]) / 1024);
}

let serial = 0;
const ERRANDS: Record<string, (http: HttpClient) => Promise<Reply>> = {
  live: (http) => http.get('/health/live'),
  miss: (http) => http.get(keyPath(`unread:${serial++}`)),
  write: (http) => http.post(`${keyPath('bystander')}/increment`, { create: true }),
};
type Figures = { sent: number; failed: number; p50: number; p99: number; max: number };

/** Other callers: one for liveness, cache misses and writes each, with a call every 10 ms. */
export async function bystanders(url: string, seconds: number, headers = {}) {
  const endMs = performance.now() + seconds * 1000;
  const figures: Record<string, Figures> = {};
  await Promise.all(
    Object.entries(ERRANDS).map(async ([name, send]) => {
      const http = new HttpClient(url, { headers });
      const times: number[] = [];
      let failed = 0;
      for (; performance.now() < endMs; await sleep(10)) {
        const startMs = performance.now();
        const { status } = await send(http).catch(() => ({ status: 0 }));
        times.push(performance.now() - startMs);
        if (status !== (name === 'miss' ? 404 : 200)) failed++;
      }
      const [p50, p99, max] = [0.5, 0.99, 0.999_999].map((share) => percentile(times, share));
      figures[name] = { sent: times.length, failed, p50, p99, max };
    }),
  );
  return figures;
}

export const noneFailed = (figures: Record<string, Figures>) =>
  Object.values(figures).every(({ failed }) => failed === 0);
