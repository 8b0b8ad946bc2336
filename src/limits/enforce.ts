import type { FastifyReply } from 'fastify';
import { Problem } from '../common/index.js';
import type { Allowance } from './limit.dto.js';

export function rateLimited(allowance: Allowance, facts: object = {}): Problem {
  const { allowed, limit, remaining, reset_ms } = allowance;
  const detail = `The rate limit of ${limit} does not allow this now; retry in ${reset_ms} ms.`;
  return new Problem('rate_limited', detail, { ...facts, allowed, limit, remaining, reset_ms });
}

/** Sets the RateLimit headers, which show the tightest limit met, and throws a refusal. */
export function enforce(allowance: Allowance, reply: FastifyReply, facts?: object): void {
  const { allowed, limit, remaining, reset_ms } = allowance;
  if (!allowed || remaining <= Number(reply.getHeader('ratelimit-remaining') ?? Infinity)) {
    // On the raw response, so that routes which write it themselves carry them too.
    reply.raw
      .setHeader('ratelimit-limit', limit)
      .setHeader('ratelimit-remaining', remaining)
      .setHeader('ratelimit-reset', Math.ceil(reset_ms / 1000));
  }
  if (!allowed) throw rateLimited(allowance, facts);
}
