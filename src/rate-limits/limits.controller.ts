import { Body, Controller, Param, Post, Res } from '@nestjs/common';
import { ApiParam, ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { ConfinedBy } from '../access/index.js';
import { callerOf, idempotencyKeyOf, Operation } from '../http/index.js';
import { enforce } from './caller-limit.js';
import { Allowance, ConsumeDto } from './limit.dto.js';
import { LimitsService } from './limits.service.js';

@ApiTags('Limits')
@ConfinedBy('name')
@Controller('v1/limits')
export class LimitsController {
  constructor(private readonly limits: LimitsService) {}

  @Post(':name/consume')
  @ApiParam({ name: 'name', type: String, example: 'login:user7' })
  @Operation({
    summary: 'Count against a rate limit',
    description: 'Atomic across instances. While Redis is down, each instance counts on its own.',
    scope: 'write',
    body: ConsumeDto,
    examples: { 'Five a minute': { limit: 5, window_ms: 60_000 } },
    returns: Allowance,
    errors: {
      rate_limited: 'too little remains; the body has `remaining` and `reset_ms`',
      idempotency_mismatch: 'the Idempotency-Key was used for another request',
    },
  })
  async consume(
    @Param('name') name: string,
    @Body() body: object,
    @Res({ passthrough: true }) reply: FastifyReply,
  ) {
    const key = idempotencyKeyOf(reply.request.headers);
    const { space } = callerOf(reply.request) ?? {};
    const { allowance, replayed } = await this.limits.execute(name, body, key, space);
    if (replayed) reply.raw.setHeader('idempotent-replayed', 'true');
    enforce(allowance, reply.raw, { name });
    return allowance;
  }
}
