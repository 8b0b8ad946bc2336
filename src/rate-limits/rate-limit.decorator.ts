import {
  applyDecorators,
  Injectable,
  mixin,
  UseGuards,
  type CanActivate,
  type ExecutionContext,
} from '@nestjs/common';
import { ApiTooManyRequestsResponse } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { digest } from '#cache';
import { validated } from '../common/index.js';
import type { Rate } from '../config/index.js';
import { CallerLimit, enforce } from './caller-limit.js';
import { RateDto } from './limit.dto.js';
import { Limiter } from './limiter.js';

export interface RateLimitOptions extends Rate {
  /** Routes with the same name and rate share one allowance. By default each has its own. */
  name?: string;
  /** Whose allowance a request uses. By default its API key's, or else its address's. */
  by?: (request: FastifyRequest) => string;
}

/** Limits an HTTP route, or each route of a controller, across instances. */
export function RateLimit({ name, by, ...options }: RateLimitOptions) {
  const rate = validated(RateDto, options);

  @Injectable()
  class RateLimitGuard implements CanActivate {
    constructor(
      private readonly limiter: Limiter,
      private readonly callers: CallerLimit,
    ) {}

    async canActivate(context: ExecutionContext): Promise<boolean> {
      if (context.getType() !== 'http') throw new Error('@RateLimit() is for HTTP routes only');
      const [request, reply] = context.getArgs<[FastifyRequest, FastifyReply]>();
      const route = name ?? [context.getClass().name, context.getHandler().name];
      const client = by ? by(request) : this.callers.clientOf(request.raw);
      // `by` may return a client's own text, of any length.
      const window = digest(JSON.stringify([route, rate.limit, client]));
      enforce(await this.limiter.count('route', window, rate), reply.raw);
      return true;
    }
  }

  return applyDecorators(
    UseGuards(mixin(RateLimitGuard)),
    ApiTooManyRequestsResponse({
      description: `\`rate_limited\`: more than ${rate.limit} calls in ${rate.window_ms} ms.`,
    }),
  );
}
