import {
  Injectable,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { mergeMap, type Observable } from 'rxjs';
import { isPublicRoute, type Caller } from '../../access/index.js';
import { EdgeStamps } from '../../edge/index.js';
import { callerOf, jsonViewOf, neededScope, PlainRoutes, type View } from '../../http/index.js';
import { NumInfoService } from '../num-info.service.js';
import type { CounterQuery } from '../read/counter-query.js';
import { FastPath } from './fast-path.js';
import { presenceOf, readResponse } from './read-response.js';

/** How a route writes its value. JSON by default. */
export const ReadView = Reflector.createDecorator<{ view?: View }>();

/** For a handler that returns a query: the route answers with its value, from the cache. */
@Injectable()
export class CachedReadInterceptor implements NestInterceptor<CounterQuery<unknown>> {
  constructor(
    private readonly reflector: Reflector,
    private readonly counters: NumInfoService,
    private readonly plainRoutes: PlainRoutes,
    private readonly fastPath: FastPath,
    private readonly edge: EdgeStamps,
  ) {}

  intercept(
    context: ExecutionContext,
    next: CallHandler<CounterQuery<unknown>>,
  ): Observable<unknown> {
    return next.handle().pipe(mergeMap((query) => this.answer(context, query)));
  }

  private async answer(context: ExecutionContext, query: CounterQuery<unknown>) {
    const [request, reply] = context.getArgs<[FastifyRequest, FastifyReply]>();
    const handler = context.getHandler();
    const asked = {
      query,
      view: this.reflector.get(ReadView, handler).view ?? jsonViewOf(request),
    };
    const caller = callerOf(request) as Caller;
    const read = await this.counters.readFor(caller, query, presenceOf(request.raw));
    const { status, headers, body } = readResponse(request.headers, asked, read, caller);
    // Only then do the URL and the access check alone decide the answer.
    const isPlain =
      !query.wait &&
      neededScope(context) === 'read' &&
      this.plainRoutes.has(context.getClass(), handler, 1);
    if (request.method !== 'POST' && isPlain) {
      const isPublic = isPublicRoute(context);
      this.fastPath.remember(request.url, request.routeOptions.url as string, asked, isPublic);
      if (isPublic) this.edge.stamp(request.headers, caller, read, headers);
    }
    void reply.status(status).headers(headers);
    return body;
  }
}
