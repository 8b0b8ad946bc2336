import { setTimeout as sleep } from 'node:timers/promises';
import { Logger, type INestApplication } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { messageOf, StartError, withDeadline } from '#cache';
import { AppModule, type AppOptions } from './app.module.js';
import { Settings } from './config/index.js';
import { serveGrpc } from './grpc/index.js';
import { NumInfoAdapter, serveSwagger } from './http/index.js';
import { Readiness, serveConsole } from './operations/index.js';
import { PinoLogger } from './telemetry/index.js';

/** Longer than any request may take, with time to close what it used. */
const STOP_DEADLINE_MS = 15_000;

const logger = new Logger('NumInfo');

/**
 * Ends the process with code 0 at SIGTERM or SIGINT. Nest's own hooks would raise the signal
 * again, which PID 1 ignores and a supervisor reads as a failure.
 */
class Shutdown {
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

/** Node's 511 would overflow in a burst of connections, whose clients then wait a second. */
const ACCEPT_BACKLOG = 4096;

/** Starts the service, with your own modules if you give any. */
export async function serve(options: AppOptions = {}): Promise<NestFastifyApplication> {
  const { settings = new Settings() } = options;
  const shutdown = new Shutdown(settings.shutdownDelayMs);
  const adapter = new NumInfoAdapter({ fastPath: true });
  const app = await NestFactory.create<NestFastifyApplication>(
    AppModule.forRoot({ ...options, settings }),
    adapter,
    { abortOnError: false, logger: new PinoLogger(settings.logLevel) },
  );
  serveSwagger(app);
  serveConsole(adapter);
  shutdown.app = await app.init();
  await serveGrpc(app, settings);
  await app
    .listen({ port: settings.port, host: settings.host, backlog: ACCEPT_BACKLOG })
    .catch(async (error: unknown) => {
      await app.close();
      throw new StartError(`Cannot listen on HOST and PORT: ${messageOf(error)}`);
    });
  const url = await app.getUrl();
  logger.log(`Serving; the console is at ${url}/console, and Swagger UI is at ${url}/docs`);
  return app;
}
