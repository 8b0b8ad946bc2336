import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { RequestMethod } from '@nestjs/common';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest, preParsingHookHandler } from 'fastify';
import { toJson } from '../common/index.js';
import { MAX_BODY_BYTES, parseBody, readBody } from './body.js';
import { BAD_URL, hasBrokenQuery } from './escapes.js';
import { onRequestHookAdded } from './hooks.js';
import type { Listener } from './lobby.js';
import { refuseWrongMethod } from './methods.js';
import { refuseUnreadable, replyWithProblem, sendProblem } from './problems.js';
import { createHttpServer, drain, refuseAsOverloaded } from './server.js';

/** Returns whether it took the request. */
export type Taker = (request: IncomingMessage, response: ServerResponse) => boolean;

type Door = Record<'crossOrigin' | 'take', Taker>;

const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+\s*(;|$)/;

function serverFor(fastify: Listener, door: Door): Server {
  const serve: Listener = (request, response) => {
    if (door.crossOrigin(request, response) || door.take(request, response)) return;
    if (hasBrokenQuery(request)) {
      sendProblem(request, response, BAD_URL);
      return;
    }
    // Fastify answers 415 to a malformed type, such as "json", and takes a missing one.
    const type = request.headers['content-type'];
    if (type !== undefined && !MEDIA_TYPE.test(type)) delete request.headers['content-type'];
    fastify(request, response);
  };
  return createHttpServer(serve, (request, response) => {
    if (!door.crossOrigin(request, response)) refuseAsOverloaded(request, response);
  });
}

/** Fastify, with exact JSON, and a door in front of it. */
export class NumInfoAdapter extends FastifyAdapter {
  /** Sees each request before Fastify does. */
  readonly door: Door;
  /** Middleware or a hook may guard any route, so nothing may then go around Fastify. */
  hasMiddleware = false;
  /** Runs for each route before its body is read, and throws to refuse the request. */
  precheck?: (request: FastifyRequest, reply: FastifyReply) => void;

  constructor() {
    const door: Door = { crossOrigin: () => false, take: () => false };
    super({
      bodyLimit: MAX_BODY_BYTES,
      // Long enough that validation, and not the router, refuses a long key.
      routerOptions: { ignoreTrailingSlash: true, maxParamLength: 16_384 },
      frameworkErrors: replyWithProblem,
      clientErrorHandler: refuseUnreadable,
      return503OnClosing: false,
      serverFactory: (fastify: Listener) => serverFor(fastify, door),
    });
    this.door = door;
    this.getInstance().setReplySerializer(toJson).decorateRequest('caller', undefined);
    this.addPrecheck();
    onRequestHookAdded(this, () => (this.hasMiddleware = true));
  }

  /** A body is JSON whatever its content type says, as `curl -d` sends it. */
  override registerParserMiddleware(): void {
    const fastify = this.getInstance();
    fastify.removeAllContentTypeParsers();
    fastify.addContentTypeParser('*', async (request: FastifyRequest, payload: IncomingMessage) =>
      request.is404 ? undefined : parseBody(await readBody(request, payload)),
    );
  }

  override setNotFoundHandler(handler: (request: FastifyRequest, reply: FastifyReply) => unknown) {
    return super.setNotFoundHandler((request: FastifyRequest, reply: FastifyReply) => {
      refuseWrongMethod(request, reply);
      return handler(request, reply);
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

  /** A route's own hook runs after the global ones, so RATE_LIMIT counts what this refuses. */
  private addPrecheck(): void {
    const hook: preParsingHookHandler = (request, reply, _payload, done) => {
      this.precheck?.(request, reply);
      done();
    };
    this.getInstance().addHook('onRoute', (route) => {
      route.preParsing = [route.preParsing ?? [], hook].flat();
    });
  }
}
