import { setTimeout as sleep } from 'node:timers/promises';
import type { Holding } from './checkers/locks.js';
import type { Target } from './clients.js';
import { Random } from './random.js';

/** One changes hands often. The other is held across a failover, while rivals keep asking. */
const LOCKS = [
  { name: 'brief', ttl_ms: 1_500, longestMs: 60 },
  { name: 'lasting', ttl_ms: 20_000, longestMs: 15_000 },
];
const RETRY_MS = 150;

/** A rival for each lock on each instance. */
export class LockWorkload {
  readonly holdings: Holding[] = [];
  private readonly stopping = new AbortController();
  private rivals: Promise<void>[] = [];

  constructor(
    private readonly targets: Target[],
    private readonly seed: string,
  ) {}

  start(): void {
    this.rivals = this.targets.flatMap((target) => LOCKS.map((lock) => this.rival(target, lock)));
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all(this.rivals);
  }

  private async rival(target: Target, { name, ttl_ms, longestMs }: (typeof LOCKS)[number]) {
    const random = new Random(`${this.seed} ${target.name} ${name}`);
    const { signal } = this.stopping;
    const pause = (ms: number) => sleep(ms, undefined, { signal }).catch(() => undefined);
    const post = (path: string, body: object) =>
      target.http.post(`/v1/locks/${name}${path}`, body).catch(() => undefined);

    while (!signal.aborted) {
      const start = performance.now();
      const reply = await post('', { ttl_ms });
      if (reply?.status === 201) {
        const [end, { token, fence }] = [performance.now(), reply.body];
        await pause(random.below(longestMs));
        // The database's clock counts whole milliseconds.
        const until = Math.min(performance.now(), start + ttl_ms - 1);
        this.holdings.push({ name, fence, start, end, until });
        await post('/release', { token });
      }
      await pause(random.below(2 * RETRY_MS));
    }
  }
}
