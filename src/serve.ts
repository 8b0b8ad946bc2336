import { Logger } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { AppModule, type AppOptions } from './app.module.js';
import { messageOf } from './common/index.js';
import { Settings, StartError } from './config/index.js';
import { serveGrpc } from './grpc/index.js';
import { NumInfoAdapter, serveSwagger } from './http/index.js';
import { PinoLogger } from './logging/index.js';
import { Shutdown } from './shutdown.js';

/** Node's 511 would overflow in a burst of connections, whose clients then wait a second. */
const ACCEPT_BACKLOG = 4096;

/** Starts the service, with your own modules if you give any. */
export async function serve(options: AppOptions = {}): Promise<NestFastifyApplication> {
  const { settings = new Settings() } = options;
  const shutdown = new Shutdown(settings.shutdownDelayMs);
  const app = await NestFactory.create<NestFastifyApplication>(
    AppModule.forRoot({ ...options, settings }),
    new NumInfoAdapter(),
    { abortOnError: false, logger: new PinoLogger(settings.logLevel) },
  );
  serveSwagger(app);
  shutdown.app = await app.init();
  await serveGrpc(app, settings);
  await app
    .listen({ port: settings.port, host: settings.host, backlog: ACCEPT_BACKLOG })
    .catch(async (error: unknown) => {
      await app.close();
      throw new StartError(`Cannot listen on HOST and PORT: ${messageOf(error)}`);
    });
  new Logger('NumInfo').log(`Serving; Swagger UI is at ${await app.getUrl()}/docs`);
  return app;
}
