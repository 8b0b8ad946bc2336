import { Module, RequestMethod } from '@nestjs/common';
import { DiscoveryModule, DiscoveryService, Reflector } from '@nestjs/core';
import { DataSource } from 'typeorm';
import { EntityCache, messageOf, StartError } from '#cache';
import { handlersIn, METADATA, RouteParamtypes } from '../http/index.js';
import { CachedInterceptor, CachedRoute, type CachedOptions } from './cached.interceptor.js';

const { INTERCEPTORS_METADATA, METHOD_METADATA, ROUTE_ARGS_METADATA } = METADATA;
const OWN_RESPONSES = [METADATA.SSE_METADATA, METADATA.REDIRECT_METADATA, METADATA.RENDER_METADATA];

/** Refuses to start with a `@Cached` route that cannot work, before routes are bound. */
@Module({ imports: [DiscoveryModule] })
export class CachedRoutesModule {
  // The cache knows its entities once the data source is there.
  constructor(discovery: DiscoveryService, cache: EntityCache, _source: DataSource) {
    for (const { controller, name, handler } of handlersIn(discovery)) {
      const options = new Reflector().get(CachedRoute, handler) as CachedOptions | undefined;
      if (!options) continue;
      try {
        cache.dependencyOf(options);
        checkHandler(handler, Reflect.getMetadata(ROUTE_ARGS_METADATA, controller, name));
      } catch (error) {
        throw new StartError(`@Cached on ${controller.name}.${name}: ${messageOf(error)}`);
      }
      runLast(handler);
    }
  }
}

function checkHandler(handler: object, parameters: unknown): void {
  if (Reflect.getMetadata(METHOD_METADATA, handler) !== RequestMethod.GET) {
    throw new Error('Only a GET route can be cached.');
  }
  const takesResponse = Object.keys(parameters ?? {}).some(
    (key) => key.split(':')[0] === String(RouteParamtypes.RESPONSE),
  );
  if (takesResponse || OWN_RESPONSES.some((kind) => Reflect.hasMetadata(kind, handler))) {
    throw new Error(
      'A hit skips the handler, so it cannot use @Res, @Sse, @Redirect or @Render. Return the body, or call EntityCache.wrap in the handler.',
    );
  }
}

/** So that a hit skips no other interceptor, in whatever order the decorators stand. */
function runLast(handler: object): void {
  const all = Reflect.getMetadata(INTERCEPTORS_METADATA, handler) as unknown[];
  const others = all.filter((each) => each !== CachedInterceptor);
  Reflect.defineMetadata(INTERCEPTORS_METADATA, [...others, CachedInterceptor], handler);
}
