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
import { mergeMap, type Observable } from 'rxjs';
import { callerOf, jsonViewOf, type View } from '../http/index.js';
import { CacheService } from './cache.service.js';
import { EdgeStamps } from './edge-stamps.js';
import type { Query } from './query.js';
import { confine, presenceOf, responseTo } from './response.js';
import { Shortcut } from './shortcut.js';

export interface CachedQueryOptions {
  /** JSON by default. */
  view?: View;
  /** Promises that the URL alone decides the query, so that repeats may skip the handler. */
  byUrl?: boolean;
}

const Options = Reflector.createDecorator<CachedQueryOptions>();

/** For a handler that returns a `Query`: the route answers with its value, from the cache. */
export function CachedQuery(options: CachedQueryOptions = {}) {
  return applyDecorators(Options(options), UseInterceptors(CachedQueryInterceptor));
}

@Injectable()
class CachedQueryInterceptor implements NestInterceptor<Query<unknown>> {
  constructor(
    private readonly reflector: Reflector,
    private readonly cache: CacheService,
    private readonly shortcut: Shortcut,
    private readonly edge: EdgeStamps,
  ) {}

  intercept(context: ExecutionContext, next: CallHandler<Query<unknown>>): Observable<unknown> {
    return next.handle().pipe(mergeMap((query) => this.answer(context, query)));
  }

  private async answer(context: ExecutionContext, query: Query<unknown>) {
    const [request, reply] = context.getArgs<[FastifyRequest, FastifyReply]>();
    const options = this.reflector.get(Options, context.getHandler());
    const route = { query, view: options.view ?? jsonViewOf(request) };
    const caller = callerOf(request);
    confine(caller, query);
    const read = await this.cache.read(query, presenceOf(request.raw));
    const { status, headers, body } = responseTo(request.headers, route, read, caller);
    if (options.byUrl && this.shortcut.learn(request.url, route, context)) {
      this.edge.stamp(request.headers, read, headers);
    }
    void reply.status(status).headers(headers);
    return body;
  }
}
