import { applyDecorators, SetMetadata, type ExecutionContext } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { ApiBearerAuth, ApiSecurity } from '@nestjs/swagger';
import { Problem } from '#cache';
import type { Scope } from '../config/index.js';
import type { Caller } from './caller.js';

const SCOPE = Symbol('scope');
const PUBLIC = Symbol('public');
const CONFINEMENT = Symbol('confinement');
const reflector = new Reflector();

/** The scope of API key that a route needs. By default GET needs `read`, and the rest `write`. */
export const RequireScope = (scope: Scope) =>
  applyDecorators(SetMetadata(SCOPE, scope), ApiBearerAuth());

/** Exempts a route from API keys and the loopback checks. Give it a guard of its own. */
export const NoApiKey = () => SetMetadata(SCOPE, 'none');

/** Lets guests in where the settings allow any. The route must confine them: see `Guest`. */
export const Public = () => applyDecorators(SetMetadata(PUBLIC, true), ApiSecurity({}));

/** Lets in keys that have prefixes. The route must confine them itself: see `Caller.reach`. */
export const Confining = () => SetMetadata(CONFINEMENT, true);

/** Lets in a key that has prefixes, if this parameter of the path starts with one of them. */
export const ConfinedBy = (parameter: string) => SetMetadata(CONFINEMENT, parameter);

/** A route that says neither could show or change anything, so it is closed to such keys. */
export function confineToRoute(
  { reach }: Caller,
  context: ExecutionContext,
  parameters: Partial<Record<string, string>> = {},
): void {
  if (!reach) return;
  const by = reflector.getAllAndOverride<string | true | undefined>(CONFINEMENT, [
    context.getHandler(),
    context.getClass(),
  ]);
  if (by === true) return;
  const name = by === undefined ? undefined : parameters[by];
  if (name === undefined) {
    throw new Problem('forbidden', 'This needs an API key that is not limited to prefixes.');
  }
  reach.confine([name]);
}

export const isPublicRoute = (context: ExecutionContext) =>
  reflector.get<true | undefined>(PUBLIC, context.getHandler()) ?? false;

export function declaredScope(context: ExecutionContext): Scope | 'none' | undefined {
  return reflector.getAllAndOverride(SCOPE, [context.getHandler(), context.getClass()]);
}
