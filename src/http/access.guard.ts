import { Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { Problem } from '#cache';
import { Access, declaredScope, isPublicRoute, type Caller } from '../access/index.js';
import type { Scope } from '../config/index.js';

type AdmittedRequest = FastifyRequest & { caller?: Caller };

/** Absent on a route that is exempt from API keys. */
export const callerOf = (request: AdmittedRequest) => request.caller;

export function neededScope(context: ExecutionContext): Scope | 'none' {
  const { method } = context.getArgByIndex<FastifyRequest>(0);
  return declaredScope(context) ?? (method === 'GET' || method === 'HEAD' ? 'read' : 'write');
}

@Injectable()
export class AccessGuard implements CanActivate {
  constructor(private readonly access: Access) {}

  canActivate(context: ExecutionContext): boolean {
    if (context.getType() !== 'http') return true;
    const scope = neededScope(context);
    if (scope === 'none') return true;
    const request = context.getArgByIndex<AdmittedRequest>(0);
    const verdict = this.access.check(request.raw, scope, isPublicRoute(context));
    if (verdict instanceof Problem) throw verdict;
    request.caller = verdict;
    return true;
  }
}
