import { Body, Controller, Get, Post } from '@nestjs/common';
import { ApiProperty, ApiTags } from '@nestjs/swagger';
import { Committer, EVERYTHING, Follower, Lease, MemberTable, RedisService } from '#cache';
import { Operation, refuseBody } from '../http/index.js';
import { NumInfoService } from '../num-info/index.js';

const count = (description: string) => ApiProperty({ type: 'integer', description });

class InstanceStatus {
  @ApiProperty({ enum: ['leased', 'fenced'], description: 'Fenced reads wait for a poll.' })
  mode!: 'leased' | 'fenced';

  @count('The last entry of the change log that this instance applied.') revision!: number;
  @count('Instances and edges that hold leases.') members!: number;
  @count('Entries that it has seen but not yet applied.') lag!: number;
  @count('Operations that wait for a commit or its acknowledgement.') queue_depth!: number;

  @ApiProperty({ enum: ['closed', 'open', 'none'], description: 'Open while Redis is failing.' })
  breaker!: 'closed' | 'open' | 'none';
}

@ApiTags('Operations')
@Controller('v1')
export class AdminController {
  constructor(
    private readonly follower: Follower,
    private readonly lease: Lease,
    private readonly memberTable: MemberTable,
    private readonly committer: Committer,
    private readonly redis: RedisService,
    private readonly counters: NumInfoService,
  ) {}

  @Get('status')
  @Operation({ summary: "This instance's state", scope: 'admin', returns: InstanceStatus })
  status(): InstanceStatus {
    const { revision } = this.follower.applied;
    return {
      mode: this.lease.isHeld ? 'leased' : 'fenced',
      revision,
      members: this.memberTable.members.size,
      lag: Math.max(0, this.follower.head - revision),
      queue_depth: this.counters.queueDepth,
      breaker: this.redis.breakerState,
    };
  }

  @Post('cache/invalidate')
  @Operation({
    summary: 'Invalidate every cached value',
    description: 'At every level and on every instance. Use it after changing rows by hand in SQL.',
    scope: 'admin',
    // A repeat changes no value.
    honours: ['Idempotency-Key'],
    status: 204,
    errors: { not_applied: 'the database is unavailable; retry', outcome_unknown: 'retry' },
  })
  invalidate(@Body() body: unknown): Promise<void> {
    refuseBody(body);
    return this.committer.invalidate([EVERYTHING]);
  }
}
