import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { RequestMethod } from '@nestjs/common';
import type { HttpAdapterHost } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest, preParsingHookHandler } from 'fastify';
import { toJson } from '../../common/index.js';
import { refuseUnreadable, replyWithProblem, sendProblem } from '../problems.js';
import { BAD_URL, hasBrokenQuery, refuseWrongMethod } from '../url.js';
import type { Listener } from './admission.js';
import { MAX_BODY_BYTES, parseBody, readBody } from './body.js';
import type { CrossOrigin } from './cross-origin.js';
import type { Taker } from './direct.js';
import { NodeExchange } from './exchange.js';
import { noteRoute } from './metering.js';
import { createHttpServer, drain, refuseAsOverloaded } from './server.js';

/** The steps ahead of Fastify. */
interface Stages {
  crossOrigin?: CrossOrigin;
  fastPath?: Taker;
}

const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+\s*(;|$)/;

function serverFor(fastify: Listener, stages: Stages): Server {
  const isPreflight = (response: ServerResponse) => {
    stages.crossOrigin?.(response);
    return response.writableEnded;
  };
  const take: Taker = (exchange) => {
    if (!stages.fastPath || exchange.req.method === 'OPTIONS') return false;
    stages.crossOrigin?.(exchange);
    return stages.fastPath(exchange);
  };
  const serve: Listener = (request, response) => {
    if (isPreflight(response) || stages.fastPath?.(new NodeExchange(response))) return;
    if (hasBrokenQuery(request)) {
      sendProblem(request, response, BAD_URL);
      return;
    }
    // Fastify answers 415 to a malformed type, such as "json", and takes a missing one.
    const type = request.headers['content-type'];
    if (type !== undefined && !MEDIA_TYPE.test(type)) delete request.headers['content-type'];
    fastify(request, response);
  };
  return createHttpServer(take, serve, (request, response) => {
    if (!isPreflight(response)) refuseAsOverloaded(request, response);
  });
}

/** Fastify, with exact JSON, admission control and CORS in front of it. */
export class NumInfoAdapter extends FastifyAdapter {
  readonly stages: Stages;
  readonly usesFastPath: boolean;
  /** Nest's own three, its runner of middleware, and our two. More are the application's. */
  ownHooks = 6;
  private hasMiddleware = false;
  /** Runs for each route before its body is read, and throws or rejects to refuse the request. */
  precheck?: (request: FastifyRequest, reply: FastifyReply) => Promise<void> | undefined;
  /** Runs where no route matches, and tells whether it has answered. */
  fallback?: (request: FastifyRequest, reply: FastifyReply) => Promise<boolean>;

  /** With `fastPath`, plain reads and increments of counters are answered ahead of Fastify. */
  constructor({ fastPath = false } = {}) {
    const stages: Stages = {};
    super({
      bodyLimit: MAX_BODY_BYTES,
      // Long enough that validation, and not the router, refuses a long key.
      routerOptions: { ignoreTrailingSlash: true, maxParamLength: 16_384 },
      frameworkErrors: replyWithProblem,
      clientErrorHandler: refuseUnreadable,
      return503OnClosing: false,
      serverFactory: (fastify: Listener) => serverFor(fastify, stages),
    });
    this.stages = stages;
    this.usesFastPath = fastPath;
    this.getInstance().setReplySerializer(toJson).decorateRequest('caller', undefined);
    this.getInstance().addHook('onRequest', noteRoute);
    this.addPrecheck();
  }

  /** Whether the application has middleware, or a Fastify hook on a route under this path. */
  interceptsUnder(path: string): boolean {
    const hooked = (['GET', 'POST'] as const).flatMap((method) => {
      const tree = this.getInstance().printRoutes({
        method,
        includeHooks: true,
        commonPrefix: false,
      });
      const branches = tree.split(/^(?=[├└])/m).filter((branch) => branch.includes(path));
      const routes = branches.flatMap((branch) => branch.split(/[├└]/));
      return routes.filter((route) => (route.match(/\(\)"/g)?.length ?? 0) > this.ownHooks);
    });
    return this.hasMiddleware || hooked.length > 0;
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
    return super.setNotFoundHandler(async (request: FastifyRequest, reply: FastifyReply) => {
      if (await this.fallback?.(request, reply)) return reply;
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

  override setOnRequestHook(...args: Parameters<FastifyAdapter['setOnRequestHook']>): void {
    this.hasMiddleware = true;
    super.setOnRequestHook(...args);
  }

  override setOnResponseHook(...args: Parameters<FastifyAdapter['setOnResponseHook']>): void {
    this.hasMiddleware = true;
    super.setOnResponseHook(...args);
  }

  override registerSecurityHook(...args: Parameters<FastifyAdapter['registerSecurityHook']>): void {
    this.hasMiddleware = true;
    super.registerSecurityHook(...args);
  }

  override createMiddlewareFactory(method: RequestMethod) {
    this.hasMiddleware = true;
    return super.createMiddlewareFactory(method);
  }

  /** A route's own hook runs after the global ones, so RATE_LIMIT counts what this refuses. */
  private addPrecheck(): void {
    const hook: preParsingHookHandler = (request, reply, _payload, done) => {
      const pending = this.precheck?.(request, reply);
      if (pending) pending.then(() => done(), done);
      else done();
    };
    this.getInstance().addHook('onRoute', (route) => {
      route.preParsing = [route.preParsing ?? [], hook].flat();
    });
  }
}

/** Calls back once the application has its adapter, if that is ours. A test may set it late. */
export function onAdapter(host: HttpAdapterHost, use: (adapter: NumInfoAdapter) => void): void {
  host.init$.subscribe(() => {
    const adapter: unknown = host.httpAdapter;
    if (adapter instanceof NumInfoAdapter) use(adapter);
  });
}
