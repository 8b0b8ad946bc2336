import { RequestMethod } from '@nestjs/common';
import type { ApplicationConfig } from '@nestjs/core';

// All that touches what Nest keeps private: names in its metadata, the same in 11 and 12.

/** `@Res` and `@Next`. */
const RESPONSE_PARAMETERS = /^[12]:/;
const OWN_RESPONSES = ['__sse__', '__redirect__', '__renderTemplate__'];

export function takesResponse(prototype: object, method: string | symbol): boolean {
  const parameters: unknown = Reflect.getOwnMetadata(
    '__routeArguments__',
    prototype.constructor,
    method,
  );
  return Object.keys(parameters ?? {}).some((key) => RESPONSE_PARAMETERS.test(key));
}

export const hasOwnResponse = (handler: object) =>
  OWN_RESPONSES.some((kind) => Reflect.hasMetadata(kind, handler));

export const isIntercepted = (config: ApplicationConfig, controller: object, handler: object) =>
  config.getGlobalInterceptors().length + config.getGlobalRequestInterceptors().length > 0 ||
  [controller, handler].some((target) => Reflect.hasMetadata('__interceptors__', target));

export const isGet = (handler: object) =>
  Reflect.getMetadata('method', handler) === RequestMethod.GET;
