import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { RequestMethod } from '@nestjs/common';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { toJson } from '../common/index.js';
import { BAD_URL, hasBrokenQuery } from './escapes.js';
import { onRequestHookAdded } from './hooks.js';
import { parseBody } from './json.js';
import type { Listener } from './lobby.js';
import { refuseUnreadable, replyWithProblem, sendProblem } from './problems.js';
import { createHttpServer, drain } from './server.js';

/** Returns whether it took the request. */
export type Taker = (request: IncomingMessage, response: ServerResponse) => boolean;

export const MAX_BODY_BYTES = 2 ** 20;

const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+\s*(;|$)/;

/** Fastify, with exact JSON, and a door in front of it. */
export class NumInfoAdapter extends FastifyAdapter {
  /** Sees each request before Fastify does. */
  readonly door: { take: Taker };
  /** Middleware or a hook may guard any route, so nothing may then go around Fastify. */
  hasMiddleware = false;

  constructor() {
    const door: { take: Taker } = { take: () => false };
    super({
      bodyLimit: MAX_BODY_BYTES,
      // Long enough that validation, and not the router, refuses a long key.
      routerOptions: { ignoreTrailingSlash: true, maxParamLength: 16_384 },
      frameworkErrors: replyWithProblem,
      clientErrorHandler: refuseUnreadable,
      return503OnClosing: false,
      serverFactory: (fastify: Listener) =>
        createHttpServer((request, response) => {
          if (door.take(request, response)) return;
          if (hasBrokenQuery(request)) {
            sendProblem(request, response, BAD_URL);
            return;
          }
          // Fastify answers 415 to a malformed type, such as "json", and takes a missing one.
          const type = request.headers['content-type'];
          if (type !== undefined && !MEDIA_TYPE.test(type)) delete request.headers['content-type'];
          fastify(request, response);
        }),
    });
    this.door = door;
    this.getInstance().setReplySerializer(toJson).decorateRequest('caller', undefined);
    onRequestHookAdded(this, () => (this.hasMiddleware = true));
  }

  /** A body is JSON whatever its content type says, as `curl -d` sends it. */
  override registerParserMiddleware(): void {
    const fastify = this.getInstance();
    fastify.removeAllContentTypeParsers();
    fastify.addContentTypeParser('*', { parseAs: 'buffer' }, (_, bytes: Buffer, done) => {
      let body;
      try {
        body = parseBody(bytes);
      } catch (error) {
        done(error as Error);
        return;
      }
      done(null, body);
    });
  }

  /** Nest awaits this before any module's hook, so all still works while clients move away. */
  // eslint-disable-next-line @typescript-eslint/no-misused-promises -- Nest's type omits the promise
  override beforeClose(): Promise<void> {
    super.beforeClose();
    return drain(this.getHttpServer<Server>());
  }

  override use(...args: unknown[]): unknown {
    this.hasMiddleware = true;
    return super.use(...args);
  }

  override createMiddlewareFactory(method: RequestMethod) {
    this.hasMiddleware = true;
    return super.createMiddlewareFactory(method);
  }
}
