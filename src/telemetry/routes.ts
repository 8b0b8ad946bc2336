import { Counter, type Metric } from 'prom-client';
import { registry } from '#cache';

/** The upper bounds of the latency buckets. One more bucket takes the rest. */
export const LATENCY_MS = [
  0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1e3, 2500, 5e3, 1e4,
];

/** What one route has answered. Requests add to plain arrays, which a scrape turns into metrics. */
export class RouteStats {
  /** By the first digit of the status. */
  readonly answers = new Float64Array(10);
  readonly latencies = new Float64Array(LATENCY_MS.length + 1);
  totalMs = 0;

  constructor(readonly labels: { method: string; route: string }) {}

  /** A long poll gives no time, since it waits on purpose. */
  count(status: number, ms?: number): void {
    (this.answers[Math.trunc(status / 100)] as number)++;
    if (ms === undefined) return;
    let bucket = 0;
    while (ms > (LATENCY_MS[bucket] ?? Infinity)) bucket++;
    (this.latencies[bucket] as number)++;
    this.totalMs += ms;
  }
}

const routes = new Map<string, RouteStats>();

export const allRouteStats = () => [...routes.values()];

/** Give a route's pattern and never a URL, or callers could add labels without end. */
export function routeStats(method: string, route: string): RouteStats {
  return routes.getOrInsertComputed(`${method} ${route}`, () => new RouteStats({ method, route }));
}

new Counter({
  name: 'numinfo_requests_total',
  help: 'Requests and gRPC calls that were answered.',
  labelNames: ['method', 'route', 'status'],
  registers: [registry],
  collect() {
    this.reset();
    for (const { labels, answers } of routes.values()) {
      for (const [digit, count] of answers.entries()) {
        if (count > 0) this.inc({ ...labels, status: `${digit}xx` }, count);
      }
    }
  },
});

const DURATION = {
  name: 'numinfo_request_duration_seconds',
  help: 'From the arrival of a request until its answer began. Long polls are left out.',
  type: 'histogram',
};

function samplesOf({ labels, latencies, totalMs }: RouteStats) {
  const sample = (suffix: string, value: number, more?: object) => ({
    metricName: `${DURATION.name}_${suffix}`,
    labels: { ...labels, ...more },
    value,
  });
  let count = 0;
  const buckets = Array.from(latencies, (each, bucket) => {
    const ms = LATENCY_MS[bucket];
    return sample('bucket', (count += each), { le: ms ? ms / 1000 : '+Inf' });
  });
  return count > 0 ? [...buckets, sample('sum', totalMs / 1000), sample('count', count)] : [];
}

// prom-client's own Histogram can be filled only one observation at a time.
registry.registerMetric({
  ...DURATION,
  get: () => ({ ...DURATION, values: allRouteStats().flatMap(samplesOf) }),
} as unknown as Metric);
