import { RequestMethod, type Type } from '@nestjs/common';
import {
  INTERCEPTORS_METADATA,
  METHOD_METADATA,
  REDIRECT_METADATA,
  RENDER_METADATA,
  ROUTE_ARGS_METADATA,
  SSE_METADATA,
} from '@nestjs/common/constants.js';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import { MetadataScanner, Reflector, type ModulesContainer } from '@nestjs/core';
import { messageOf } from '../common/index.js';
import { StartError } from '../config/index.js';
import { CachedInterceptor, CachedRoute, type CachedOptions } from './cached.interceptor.js';
import type { EntityCache } from './entity-cache.js';

const OWN_RESPONSES = [SSE_METADATA, REDIRECT_METADATA, RENDER_METADATA];

/** Refuses to start with a `@Cached` route that cannot work. Call it before routes are bound. */
export function prepareCachedRoutes(modules: ModulesContainer, cache: EntityCache): void {
  const controllers = [...modules.values()].flatMap((module) => [...module.controllers.keys()]);
  for (const controller of controllers as Type[]) {
    const methods = controller.prototype as Record<string, () => unknown>;
    for (const name of new MetadataScanner().getAllMethodNames(methods)) {
      const handler = methods[name] as () => unknown;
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
