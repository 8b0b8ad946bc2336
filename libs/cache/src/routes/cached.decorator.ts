import type { IncomingHttpHeaders } from 'node:http';
import { Inject, Optional, Res } from '@nestjs/common';
import type { CacheOptions } from '../entities/index.js';
import { takesResponse } from './nest-internals.js';

/** What `per` is given, unless it names a type of its own. */
export interface CallerRequest {
  headers: IncomingHttpHeaders;
  hostname: string;
  user: Record<string, unknown>;
  session: Record<string, unknown>;
}

export interface CachedOptions<Request = CallerRequest> extends CacheOptions {
  /** Promises that everyone whom the guards let in gets the same answer for a URL. */
  shared?: boolean;
  /** Promises that this string or number, such as a tenant's id, and the URL decide the answer. */
  per?(request: Request): unknown;
}

export type Handler = (...args: unknown[]) => unknown;

export interface CachedRoute {
  options: CachedOptions<unknown>;
  handler: Handler;
  /** What stands in for it. */
  standIn: Handler;
  takesResponse: boolean;
}

export interface Call {
  controller: object;
  args: unknown[];
  request: unknown;
  response: unknown;
}

/** The token, and the controller's property, of what answers cached routes. */
export const ROUTES = Symbol('cached routes');

export interface Routes {
  answer(route: CachedRoute, call: Call): unknown;
}

/** Fastify's, or Express's. */
type Reply = Partial<Record<'request' | 'req', unknown>>;
type Controller = Partial<Record<typeof ROUTES, Routes>>;

/**
 * Caches what a GET handler returns. It stands in for the handler alone, so guards, interceptors,
 * parameter decorators and pipes run on every request. With no cache to inject, it does nothing.
 */
export function Cached<Request = CallerRequest>(options: CachedOptions<Request>): MethodDecorator {
  return (target, name, descriptor: PropertyDescriptor) => {
    const handler = descriptor.value as Handler;
    const route = { options, handler, standIn: cached, takesResponse: takesResponse(target, name) };
    const types = Reflect.getMetadata('design:paramtypes', target, name) as unknown[] | undefined;
    const { length } = types ?? handler;
    // No pipe is applied to it.
    Res({ passthrough: true })(target, name, length);
    Inject(ROUTES)(target, ROUTES);
    Optional()(target, ROUTES);

    function cached(this: Controller, ...all: unknown[]) {
      const [routes, response] = [this[ROUTES], all[length] as Reply | undefined];
      const args = all.slice(0, length);
      // A direct call has no request.
      if (!routes || !response) return handler.apply(this, args);
      const request = response.request ?? response.req;
      return routes.answer(route, { controller: this, args, request, response });
    }
    for (const key of Reflect.getMetadataKeys(handler)) {
      Reflect.defineMetadata(key, Reflect.getMetadata(key, handler), cached);
    }
    Reflect.defineMetadata(ROUTES, route, cached);
    descriptor.value = Object.defineProperty(cached, 'name', { value: handler.name });
  };
}
