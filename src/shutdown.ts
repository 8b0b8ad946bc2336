import { setTimeout as sleep } from 'node:timers/promises';
import { Logger, type INestApplication } from '@nestjs/common';
import { withDeadline } from './common/index.js';
import { Readiness } from './health/index.js';

/** Longer than any request may take, with time to close what it used. */
const STOP_DEADLINE_MS = 15_000;

const logger = new Logger('NumInfo');

/**
 * Ends the process with code 0 at SIGTERM or SIGINT. Nest's own hooks would raise the signal
 * again, which PID 1 ignores and a supervisor reads as a failure.
 */
export class Shutdown {
  /** Until it is set nothing is being served, so there is nothing to wait for. */
  app?: INestApplication;

  private stopped?: Promise<never>;

  constructor(private readonly delayMs: number) {
    // Ctrl-C under npm arrives twice, so a repeat must not cut the drain short.
    for (const signal of ['SIGTERM', 'SIGINT']) {
      process.on(signal, () => void (this.stopped ??= this.stop(signal)));
    }
  }

  private async stop(signal: string): Promise<never> {
    if (!this.app) process.exit(0);
    logger.log(`Stopping on ${signal}`);
    this.app.get(Readiness).stopping = true;
    await sleep(this.delayMs);
    await withDeadline(this.app.close(), STOP_DEADLINE_MS, () => new Error('out of time')).then(
      () => logger.log('Stopped'),
      (error: unknown) => logger.warn('Stopped before all was closed', error),
    );
    process.exit(0);
  }
}
