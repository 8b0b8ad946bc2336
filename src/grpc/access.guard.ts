import type { ServerUnaryCall } from '@grpc/grpc-js';
import { Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import { Access, declaredScope, FORWARDING_HEADERS, type Sender } from '../access/index.js';
import { Problem } from '../common/index.js';
import { CallerLimit } from '../limits/index.js';
import { textOf } from './metadata.js';

export type Call = ServerUnaryCall<unknown, unknown>;

const JUDGED_METADATA = ['authorization', 'origin', ...FORWARDING_HEADERS] as const;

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
    const sender = senderOf(context.getArgByIndex<Call>(2));
    // First, so that a wrong key counts against its address.
    await this.limit.admit(sender);
    const verdict = this.access.check(sender, scope);
    if (verdict instanceof Problem) throw verdict;
    return true;
  }
}

function senderOf(call: Call): Sender {
  const headers: Sender['headers'] = { host: call.getHost() };
  for (const name of JUDGED_METADATA) {
    const text = textOf(call.metadata, name);
    if (text !== undefined) headers[name] = text;
  }
  // grpc-js appends the port to an IPv6 address without brackets.
  return { headers, socket: { remoteAddress: call.getPeer().replace(/:\d+$/, '') } };
}
