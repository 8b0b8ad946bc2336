import { Injectable } from '@nestjs/common';
import { Chores, metrics } from '#cache';
import { allRouteStats, LATENCY_MS, type RouteStats } from '../telemetry/index.js';
import type { Activity, Traffic, TrafficStep } from './activity.dto.js';

const STEP_MS = 5000;
const WINDOW_STEPS = 12;
const TIMELINE_STEPS = 120;

/** Looking at the traffic is not traffic. */
const OWN_ROUTES = '/v1/activity';

type Counts = Pick<RouteStats, 'answers' | 'latencies'>;
type Snapshot = ReturnType<typeof snapshot>;

/** Turns the totals of the metrics into recent rates, so that one request can show them. */
@Injectable()
export class TrafficLog {
  private readonly snapshots = [snapshot()];
  private readonly timeline: TrafficStep[] = [];

  constructor(chores: Chores) {
    chores.every(STEP_MS, 'traffic log', () => Promise.try(() => this.step()));
  }

  lastMinute(): Omit<Activity, 'instance' | 'members'> {
    const [then, now] = [this.snapshots[0] as Snapshot, snapshot()];
    const { counts, seconds } = between(then, now);
    const reads = (level: keyof Activity['reads']) => now.reads[level] - then.reads[level];
    return {
      total: trafficOf(counts, seconds),
      reads: { memory: reads('memory'), redis: reads('redis'), database: reads('database') },
      routes: counts
        .map((each) => Object.assign(trafficOf([each], seconds), each.labels))
        .filter(({ rate }) => rate > 0)
        .sort((a, b) => b.rate - a.rate),
      timeline: this.timeline,
    };
  }

  private step(): void {
    const now = snapshot();
    const { counts, seconds } = between(this.snapshots.at(-1) as Snapshot, now);
    const step = Object.assign(trafficOf(counts, seconds), { at: new Date().toISOString() });
    if (this.timeline.push(step) > TIMELINE_STEPS) this.timeline.shift();
    if (this.snapshots.push(now) > WINDOW_STEPS) this.snapshots.shift();
  }
}

function snapshot() {
  const routes = new Map<RouteStats, Counts>();
  for (const stats of allRouteStats()) {
    if (stats.labels.route.startsWith(OWN_ROUTES)) continue;
    routes.set(stats, { answers: stats.answers.slice(), latencies: stats.latencies.slice() });
  }
  return { atMs: performance.now(), routes, reads: { ...metrics.reads } };
}

function between(then: Snapshot, now: Snapshot) {
  const counts = [...now.routes].map(([stats, after]) => {
    const gain = (kind: keyof Counts) =>
      after[kind].map((count, at) => count - (then.routes.get(stats)?.[kind][at] ?? 0));
    return { labels: stats.labels, answers: gain('answers'), latencies: gain('latencies') };
  });
  return { counts, seconds: (now.atMs - then.atMs) / 1000 };
}

const sum = (values: Iterable<number>) => Iterator.from(values).reduce((a, b) => a + b, 0);

function trafficOf(routes: Counts[], seconds: number): Traffic {
  const total = (kind: keyof Counts, at: number) => sum(routes.map((each) => each[kind][at] ?? 0));
  const timed = sum(routes.map(({ latencies }) => sum(latencies)));
  const percentile = (share: number) => {
    if (timed === 0) return null;
    let seen = 0;
    const bound = LATENCY_MS.find((_, at) => (seen += total('latencies', at)) >= share * timed);
    return bound ?? Math.max(...LATENCY_MS);
  };
  return {
    rate: Number((sum(routes.map(({ answers }) => sum(answers))) / seconds).toFixed(3)),
    refused: total('answers', 4),
    failed: total('answers', 5),
    p50_ms: percentile(0.5),
    p99_ms: percentile(0.99),
  };
}
