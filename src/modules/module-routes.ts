import { Injectable } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import * as cache from '#cache';
import { CACHE_STATUS, CachedRoutes, digest, type Level } from '#cache';
import {
  cachedAnswer,
  callerOf,
  jsonViewOf,
  represent,
  type Representation,
  type View,
} from '../http/index.js';

type Request = FastifyRequest & Omit<cache.CallerRequest, keyof FastifyRequest>;

export type CachedOptions<Asked = Request> = cache.CachedOptions<Asked>;

/** Caches what a GET handler returns, by URL and by who asks. Guards run on every request. */
export const Cached: <Asked = Request>(options: CachedOptions<Asked>) => MethodDecorator =
  cache.Cached;

/** Cached routes answer as the counters do: with an ETag, and exact integers. */
@Injectable()
export class ModuleRoutes extends CachedRoutes {
  protected override readonly sendsText = false;

  protected override respond(
    { options }: cache.CachedRoute,
    call: cache.Call,
    level?: Level,
  ): void {
    const request = call.request as FastifyRequest;
    const caller = callerOf(request);
    const isPrivate = !!options.per || !caller || caller.key !== undefined;
    finishOnSend(call.response as FastifyReply, jsonViewOf(request), level ?? 'none', isPrivate);
  }
}

/**
 * Other interceptors, such as a serializer that hides fields, get the value as the handler gave it.
 * So the body, and with it the ETag, is known only when it is sent.
 */
function finishOnSend(
  reply: FastifyReply,
  json: View,
  level: Level | 'none',
  isPrivate: boolean,
): void {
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
