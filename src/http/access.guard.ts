import type { ServerResponse } from 'node:http';
import { Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Problem } from '#cache';
import {
  Access,
  confineToRoute,
  declaredScope,
  isPublicRoute,
  type Caller,
  type Verdict,
} from '../access/index.js';
import type { Scope } from '../config/index.js';

type AdmittedRequest = FastifyRequest & { caller?: Caller };

/** How long a route is given to end its own answer once its key is revoked. */
const GRACE_MS = 100;

/** Absent on a route that is exempt from API keys. */
export const callerOf = (request: AdmittedRequest) => request.caller;

export function neededScope(context: ExecutionContext): Scope | 'none' {
  const { method } = context.getArgByIndex<FastifyRequest>(0);
  return declaredScope(context) ?? (method === 'GET' || method === 'HEAD' ? 'read' : 'write');
}

@Injectable()
export class AccessGuard implements CanActivate {
  constructor(private readonly access: Access) {}

  canActivate(context: ExecutionContext): boolean | Promise<boolean> {
    if (context.getType() !== 'http') return true;
    const scope = neededScope(context);
    if (scope === 'none') return true;
    const [request, reply] = context.getArgs<[FastifyRequest, FastifyReply]>();
    return whenKnown(this.access.admit(request.raw, scope, isPublicRoute(context)), (verdict) => {
      cutOffWhenRevoked(accept(verdict, context), reply.raw, scope);
      return true;
    });
  }

  /** Refuses early what `canActivate` would refuse. */
  screen(context: ExecutionContext): unknown {
    const scope = neededScope(context);
    if (scope === 'none') return undefined;
    const { raw } = context.getArgByIndex<FastifyRequest>(0);
    const early = this.access.screen(raw, scope, isPublicRoute(context));
    return whenKnown(early, (verdict) => accept(verdict, context));
  }
}

const whenKnown = <Result>(verdict: Verdict | Promise<Verdict>, use: (known: Verdict) => Result) =>
  verdict instanceof Promise ? verdict.then(use) : use(verdict);

function accept(verdict: Verdict, context: ExecutionContext): Caller {
  if (verdict instanceof Problem) throw verdict;
  const request = context.getArgByIndex<AdmittedRequest>(0);
  confineToRoute(verdict, context, request.params as Record<string, string>);
  return (request.caller = verdict);
}

/** Ends any read or stream, a module's too. A write that is under way still gets its answer. */
function cutOffWhenRevoked({ revocation }: Caller, response: ServerResponse, scope: Scope): void {
  if (!revocation || response.destroyed) return;
  const cutOff = () => {
    if (!response.writableEnded && (scope === 'read' || response.headersSent)) response.destroy();
  };
  response.once(
    'close',
    revocation.listen(() => setTimeout(cutOff, GRACE_MS).unref()),
  );
}
