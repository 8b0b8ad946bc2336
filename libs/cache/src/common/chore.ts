import { Logger, type BeforeApplicationShutdown } from '@nestjs/common';
import { metrics } from './metrics.js';

const logger = new Logger('Chores');

/** Background work, run now and then and never twice at once. A failed run is reported. */
export class Chore {
  private timer?: NodeJS.Timeout;
  private running?: Promise<void>;
  private readonly stopping = new AbortController();

  constructor(
    private readonly name: string,
    private readonly work: (stopping: AbortSignal) => Promise<unknown>,
  ) {
    metrics.choreFailures[name] ??= 0;
  }

  start(everyMs: number): void {
    this.timer = setInterval(() => void this.run(), everyMs).unref();
  }

  /** Never rejects. */
  run(): Promise<void> {
    return (this.running ??= this.work(this.stopping.signal)
      .catch((error: unknown) => {
        metrics.choreFailures[this.name] = (metrics.choreFailures[this.name] ?? 0) + 1;
        logger.warn(`The chore "${this.name}" failed, and will run again`, error);
      })
      .then(() => (this.running = undefined)));
  }

  async stop(): Promise<void> {
    clearInterval(this.timer);
    this.stopping.abort();
    await this.running;
  }
}

/** Starts chores, and stops them before the database is closed. */
export class Chores implements BeforeApplicationShutdown {
  private readonly started: Chore[] = [];

  every(ms: number, name: string, work: (stopping: AbortSignal) => Promise<unknown>): Chore {
    const chore = new Chore(name, work);
    this.started.push(chore);
    chore.start(ms);
    return chore;
  }

  async beforeApplicationShutdown(): Promise<void> {
    await Promise.all(this.started.map((chore) => chore.stop()));
  }
}
