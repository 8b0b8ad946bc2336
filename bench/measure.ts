import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { scratchDirectory } from '../test/support/index.js';
import { byKey, FIRST_SERIAL, type Call } from './loads.js';
import { cpuUs } from './machine.js';
import type { Timing } from './options.js';
import { quantile, sum } from './report.js';
import type { Server } from './servers.js';

const CONNECTIONS = 64;

interface Sample {
  requests: number;
  seconds: number;
  p99Ms: number;
  /** Answers of 400 and above, broken connections and timeouts. */
  failed: number;
}

export interface Trial {
  /** The processes whose CPU time counts. */
  pids: number[];
  run(seconds: number): Promise<Sample>;
}

function raw({ method, path, body, headers }: Call, host: string) {
  const text = body === undefined ? '' : JSON.stringify(body);
  const content = text && {
    'Content-Type': 'application/json',
    'Content-Length': Buffer.byteLength(text),
  };
  const lines = Object.entries({ Host: host, ...content, ...headers }).map((pair) =>
    pair.join(': '),
  );
  return [`${method} ${path} HTTP/1.1`, ...lines, '', text].join('\r\n');
}

/** With `rate`, wrk's delay hook holds each request back to a schedule of that many a second. */
export function wrk(
  server: Server,
  calls: Call[],
  { connections = CONNECTIONS, rate = 0 } = {},
): Trial {
  const file = join(scratchDirectory(), 'requests');
  writeFileSync(file, calls.map((call) => raw(call, new URL(server.http.url).host)).join('\0'));
  let serial = FIRST_SERIAL;
  return {
    pids: server.pids,
    async run(seconds) {
      const flags = `-t1 -c${connections} -d${seconds}s --timeout 20s -s bench/wrk.lua`.split(' ');
      const args = [...flags, server.http.url, file, String(serial)];
      const env = { ...process.env, RATE: rate ? String(rate) : '' };
      const { stdout } = await promisify(execFile)('wrk', args, { env });
      const sample = JSON.parse(stdout.slice(stdout.lastIndexOf('{'))) as Sample;
      serial += sample.requests + connections + 1;
      return sample;
    },
  };
}

const inParallel = (worker: () => Promise<void>, count = CONNECTIONS) =>
  Promise.all(Array.from({ length: count }, worker));

/** A closed loop in this process, for what wrk cannot send. A call fails by throwing. */
export function loop(
  pids: number[],
  call: (n: number) => Promise<unknown>,
  callers?: number,
): Trial {
  let sent = 0;
  return {
    pids,
    async run(seconds) {
      const latenciesMs: number[] = [];
      const startMs = performance.now();
      let failed = 0;
      await inParallel(async () => {
        while (performance.now() < startMs + seconds * 1000) {
          const sentMs = performance.now();
          await call(++sent).catch((error: unknown) => {
            if (failed++ === 0) console.error(String(error));
          });
          latenciesMs.push(performance.now() - sentMs);
        }
      }, callers);
      return {
        requests: latenciesMs.length,
        seconds: (performance.now() - startMs) / 1000,
        p99Ms: quantile(latenciesMs, 0.99),
        failed,
      };
    },
  };
}

/** One trial that runs several at once, such as one for each instance. */
export const together = (trials: Trial[]): Trial => ({
  pids: trials.flatMap(({ pids }) => pids),
  async run(seconds) {
    const samples = await Promise.all(trials.map((trial) => trial.run(seconds)));
    const all = (field: keyof Sample) => samples.map((sample) => sample[field]);
    return {
      requests: sum(all('requests')),
      seconds: Math.max(...all('seconds')),
      p99Ms: Math.max(...all('p99Ms')),
      failed: sum(all('failed')),
    };
  },
});

/** Reads counters 1 to `count` once each, and says how many came from the service's memory. */
export async function readAll({ name, http }: Server, count: number): Promise<number> {
  let [last, hits] = [0, 0];
  await inParallel(async () => {
    while (last < count) {
      const path = byKey(++last);
      const { status, text, level } = await http.get(path);
      if (status !== 200) throw new Error(`${name} answered ${path} with ${status} ${text}`);
      if (level === 'memory') hits++;
    }
  });
  return hits;
}

export type Result = Record<'requests/s' | 'p99 ms' | 'CPU µs/request' | 'failed', number>;

/** Warms each trial up, runs them in alternating rounds, and gives medians and total failures. */
export async function compare(trials: Trial[], timing: Timing): Promise<Result[]> {
  const entries = trials.map((trial) => ({ trial, samples: [] as (Sample & { cpuUs: number })[] }));
  for (const trial of trials) await trial.run(timing['warm-up']);
  for (let round = 0; round < timing.rounds; round++) {
    for (const { trial, samples } of round % 2 ? entries.toReversed() : entries) {
      const beforeUs = sum(trial.pids.map(cpuUs));
      const sample = await trial.run(timing.seconds);
      samples.push({ ...sample, cpuUs: sum(trial.pids.map(cpuUs)) - beforeUs });
    }
  }
  const median = (values: number[]) => quantile(values, 0.5);
  return entries.map(({ samples }) => ({
    'requests/s': median(samples.map(({ requests, seconds }) => requests / seconds)),
    'p99 ms': median(samples.map(({ p99Ms }) => p99Ms)),
    'CPU µs/request': median(samples.map(({ cpuUs, requests }) => cpuUs / requests)),
    failed: sum(samples.map(({ failed }) => failed)),
  }));
}
