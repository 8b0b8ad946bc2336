import { applyDecorators, SetMetadata, type ExecutionContext } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { ApiBearerAuth, ApiSecurity } from '@nestjs/swagger';
import type { Scope } from '../config/index.js';

const SCOPE = Symbol('scope');
const PUBLIC = Symbol('public');
const reflector = new Reflector();

/** The scope of API key that a route needs. By default GET needs `read`, and the rest `write`. */
export const RequireScope = (scope: Scope) =>
  applyDecorators(SetMetadata(SCOPE, scope), ApiBearerAuth());

/** Exempts a route from API keys and the loopback checks. Give it a guard of its own. */
export const NoApiKey = () => SetMetadata(SCOPE, 'none');

/** Lets guests in where the settings allow any. The route must confine them: see `Guest`. */
export const Public = () => applyDecorators(SetMetadata(PUBLIC, true), ApiSecurity({}));

export const isPublicRoute = (context: ExecutionContext) =>
  reflector.get<true | undefined>(PUBLIC, context.getHandler()) ?? false;

export function declaredScope(context: ExecutionContext): Scope | 'none' | undefined {
  return reflector.getAllAndOverride(SCOPE, [context.getHandler(), context.getClass()]);
}
