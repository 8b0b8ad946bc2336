import { Body, Controller, HttpCode, Post } from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import { failRead } from '#cache';
import { RequireScope } from '../access/index.js';
import { validated } from '../common/index.js';
import { EdgeLeases } from './edge-leases.js';
import { MemberDto, PollDto } from './edge.dto.js';

/** For admins only, because writers wait for every member. */
@ApiExcludeController()
@RequireScope('admin')
@Controller('v1/edge')
export class EdgeController {
  constructor(private readonly leases: EdgeLeases) {}

  @Post('poll')
  @HttpCode(200)
  async poll(@Body() body: unknown) {
    return this.leases.poll(validated(PollDto, body)).catch(failRead);
  }

  @Post('leave')
  @HttpCode(200)
  async leave(@Body() body: unknown) {
    await this.leases.leave(validated(MemberDto, body).member).catch(failRead);
    return {};
  }
}
