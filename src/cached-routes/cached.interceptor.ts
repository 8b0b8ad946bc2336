import { inspect } from 'node:util';
import {
  applyDecorators,
  Injectable,
  UseInterceptors,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { lastValueFrom, of, type Observable } from 'rxjs';
import { digest, EntityCache, type CacheOptions, type Level } from '#cache';
import {
  CACHE_STATUS,
  cachedAnswer,
  callerOf,
  jsonViewOf,
  represent,
  type Representation,
  type View,
} from '../http/index.js';

export interface CachedOptions extends CacheOptions {
  /** Promises that everyone whom the guards let in gets the same answer for a URL. */
  shared?: boolean;
  /** Promises that this string, such as a tenant's id, and the URL decide the answer. */
  per?(request: FastifyRequest): string;
}

export const CachedRoute = Reflector.createDecorator<CachedOptions>();

/** Caches what a GET handler returns, by URL and by who asks. Guards run on every request. */
export function Cached(options: CachedOptions): MethodDecorator {
  return applyDecorators(CachedRoute(options), UseInterceptors(CachedInterceptor));
}

@Injectable()
export class CachedInterceptor implements NestInterceptor {
  constructor(
    private readonly reflector: Reflector,
    private readonly cache: EntityCache,
  ) {}

  async intercept(context: ExecutionContext, next: CallHandler): Promise<Observable<unknown>> {
    const [request, reply] = context.getArgs<[FastifyRequest, FastifyReply]>();
    const options = this.reflector.get(CachedRoute, context.getHandler());
    const view = jsonViewOf(request);
    const route = [context.getClass().name, context.getHandler().name];
    const key = JSON.stringify([
      route,
      request.hostname,
      request.url,
      audienceOf(request, options),
    ]);

    const { value, level } = await this.cache.read(`route:${key}`, options, async () => {
      const cookies = String(reply.getHeader('set-cookie'));
      const result: unknown = await lastValueFrom(next.handle());
      if (cookies === String(reply.getHeader('set-cookie'))) return result;
      throw new Error(
        `${route.join('.')} sets a cookie, which a hit would not. Set it in a guard.`,
      );
    });
    const caller = callerOf(request);
    const isPrivate = !options.shared || !caller || caller.key !== undefined;
    finishOnSend(reply, view, level, isPrivate);
    return of(value);
  }
}

function audienceOf(request: FastifyRequest, options: CachedOptions): string | null {
  if (!options.per) return options.shared ? null : callerKeyOf(request);
  const audience: unknown = options.per(request);
  if (typeof audience === 'string' && audience !== '') return audience;
  throw new TypeError(`"per" gave ${String(audience)}, and must give a string that is not empty.`);
}

/**
 * Other interceptors, such as a serializer that hides fields, get the value as the handler gave it.
 * So the body, and with it the ETag, is known only when it is sent.
 */
function finishOnSend(reply: FastifyReply, json: View, level: Level, isPrivate: boolean): void {
  const send = reply.send.bind(reply);
  reply.send = (payload?: unknown) => {
    if (reply.statusCode >= 300) return send(payload);
    const cacheControl = String(
      reply.getHeader('cache-control') ?? (isPrivate ? 'private, no-cache' : 'no-cache'),
    );
    const made = reply.statusCode === 200 && representationOf(payload, json);
    if (!made) {
      void reply.headers({ 'cache-control': cacheControl, 'cache-status': CACHE_STATUS[level] });
      return send(payload);
    }
    const { status, headers, body } = cachedAnswer(
      reply.request.headers,
      made,
      level,
      cacheControl,
    );
    if (reply.hasHeader('content-type')) delete headers['content-type'];
    void reply.status(status).headers(headers);
    return send(body);
  };
}

function representationOf(payload: unknown, json: View): Representation | undefined {
  if (payload === undefined) return undefined;
  if (typeof payload === 'string' || Buffer.isBuffer(payload)) {
    return {
      body: payload,
      etag: `"${digest(payload)}"`,
      length: String(Buffer.byteLength(payload)),
    };
  }
  // Another interceptor may have made a stream of the value.
  if (typeof payload === 'object' && payload !== null && 'pipe' in payload) {
    if (typeof payload.pipe === 'function') return undefined;
  }
  return represent(payload, json);
}

/** Headers that differ between one caller's requests. Any other may be what a guard goes by. */
const INCIDENTAL = new Set([
  'accept-encoding',
  'b3',
  'cache-control',
  'cf-ray',
  'connection',
  'host',
  'if-modified-since',
  'if-none-match',
  'pragma',
  'sentry-trace',
  'traceparent',
  'tracestate',
  'x-amzn-trace-id',
  'x-cloud-trace-context',
  'x-correlation-id',
  'x-request-id',
]);

const IN_FULL = { depth: null, maxArrayLength: null, maxStringLength: null, breakLength: Infinity };

/** All that could tell one caller from another. Middleware puts its `user` on the raw request. */
function callerKeyOf(request: FastifyRequest): string {
  const headers = Object.entries(request.headers).filter(([name]) => !INCIDENTAL.has(name));
  const users = [request, request.raw].map((each) => (each as { user?: unknown }).user);
  return JSON.stringify([
    request.ip,
    headers,
    inspect(users, { ...IN_FULL, customInspect: false }),
  ]);
}
