import type { Metadata, ServerUnaryCall } from '@grpc/grpc-js';
import { Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import { Problem } from '#cache';
import {
  Access,
  confineToRoute,
  declaredScope,
  FORWARDING_HEADERS,
  type Caller,
  type Sender,
} from '../access/index.js';
import { CallerLimit } from '../rate-limits/index.js';
import { textOf } from './metadata.js';

/** The guard leaves the caller on it. */
export type Call = ServerUnaryCall<unknown, unknown> & { caller?: Caller };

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
    const call = context.getArgByIndex<Call>(2);
    const sender = senderOf(call, call.metadata);
    // First, so that a wrong key counts against its address.
    await this.limit.admit(sender);
    const verdict = await this.access.admit(sender, scope);
    if (verdict instanceof Problem) throw verdict;
    confineToRoute(verdict, context);
    call.caller = verdict;
    return true;
  }
}

export function senderOf(call: Pick<Call, 'getHost' | 'getPeer'>, metadata: Metadata): Sender {
  const headers: Sender['headers'] = { host: call.getHost() };
  for (const name of JUDGED_METADATA) {
    const text = textOf(metadata, name);
    if (text !== undefined) headers[name] = text;
  }
  // grpc-js appends the port to an IPv6 address without brackets.
  return { headers, socket: { remoteAddress: call.getPeer().replace(/:\d+$/, '') } };
}
