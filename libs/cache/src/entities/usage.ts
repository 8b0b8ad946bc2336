import { Logger } from '@nestjs/common';
import { Counter } from 'prom-client';
import { registry } from '../common/index.js';

const MAX_REASONS = 20;
const all = new Map<string, Usage>();

/** How the calls of one cached route were answered. Those of `wrap` count together. */
export class Usage {
  readonly counts = { hit: 0, miss: 0, bypass: 0 };
  private readonly reported = new Set<string>();

  private constructor(private readonly route: string) {}

  static of(route: string): Usage {
    const usage = all.get(route) ?? new Usage(route);
    all.set(route, usage);
    return usage;
  }

  /** Logs each reason once. */
  report(reason: string): void {
    if (this.reported.has(reason) || this.reported.size === MAX_REASONS) return;
    this.reported.add(reason);
    new Logger('Cache').warn(`${this.route} was answered uncached: ${reason}`);
  }
}

new Counter({
  name: 'numinfo_cached_calls_total',
  help: 'Calls of @Cached routes and of wrap. A bypass could not be cached, and the log says why.',
  labelNames: ['route', 'result'],
  registers: [registry],
  collect() {
    this.reset();
    for (const [route, { counts }] of all) {
      for (const [result, count] of Object.entries(counts)) this.inc({ route, result }, count);
    }
  },
});
