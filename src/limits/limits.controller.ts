import { Body, Controller, Param, Post, Query, Res } from '@nestjs/common';
import { ApiHeader, ApiParam, ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { idempotencyKeyOf, Operation, refuseFilters } from '../http/index.js';
import { enforce } from './enforce.js';
import { Allowance, ConsumeDto } from './limit.dto.js';
import { LimitsService } from './limits.service.js';

@ApiTags('Limits')
@Controller('v1/limits')
export class LimitsController {
  constructor(private readonly limits: LimitsService) {}

  @Post(':name/consume')
  @ApiParam({ name: 'name', type: String, example: 'login:user7' })
  @ApiHeader({
    name: 'Idempotency-Key',
    description: 'A repeat with the same key gets the first answer and takes nothing.',
  })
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
    @Query() query: object,
    @Res({ passthrough: true }) reply: FastifyReply,
  ) {
    refuseFilters(query);
    const key = idempotencyKeyOf(reply.request.headers);
    const { allowance, replayed } = await this.limits.execute(name, body, key);
    if (replayed) reply.raw.setHeader('idempotent-replayed', 'true');
    enforce(allowance, reply, { name });
    return allowance;
  }
}
