import type { ServerUnaryCall } from '@grpc/grpc-js';
import { Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import { Access, declaredScope } from '../access/index.js';
import { Problem } from '../common/index.js';
import { CallerLimit } from '../limits/index.js';
import { textOf } from './metadata.js';

export type Call = ServerUnaryCall<unknown, unknown>;

/** API keys and RATE_LIMIT. A method that declares no scope needs `write`. */
@Injectable()
export class GrpcAccessGuard implements CanActivate {
  constructor(
    private readonly access: Access,
    private readonly limit: CallerLimit,
  ) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const scope = declaredScope(context) ?? 'write';
    if (scope === 'none') return true;
    const call = context.getArgByIndex<Call>(2);
    const credentials = {
      authorization: textOf(call.metadata, 'authorization'),
      origin: textOf(call.metadata, 'origin'),
      host: call.getHost(),
    };
    // grpc-js appends the port to an IPv6 address without brackets.
    const peer = call.getPeer().replace(/:\d+$/, '');
    // First, so that a wrong key counts against its address.
    await this.limit.admit(credentials, peer, textOf(call.metadata, 'x-forwarded-for'));
    const verdict = this.access.check(credentials, scope);
    if (verdict instanceof Problem) throw verdict;
    return true;
  }
}
