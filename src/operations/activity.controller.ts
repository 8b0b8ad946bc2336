import { hostname } from 'node:os';
import { Controller, Get, Header, Req } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { MemberTable } from '#cache';
import { confine, Confining } from '../access/index.js';
import { validated } from '../common/index.js';
import { Settings } from '../config/index.js';
import { callerOf, Filters, Operation } from '../http/index.js';
import { HotCounters } from '../num-info/index.js';
import { Activity, HotCounterList, HotCountersDto } from './activity.dto.js';
import { TrafficLog } from './traffic-log.js';

const NO_STORE = Header('cache-control', 'no-store');
const description = 'Over the last minute, on the instance that answers and no other.';

@ApiTags('Operations')
@Controller('v1/activity')
export class ActivityController {
  constructor(
    private readonly settings: Settings,
    private readonly traffic: TrafficLog,
    private readonly memberTable: MemberTable,
    private readonly hot: HotCounters,
  ) {}

  @Get()
  @NO_STORE
  @Operation({ summary: 'Rates and latency', description, scope: 'read', returns: Activity })
  get(): Activity {
    return {
      instance: `${hostname()}:${this.settings.port}`,
      members: this.memberTable.members.size,
      ...this.traffic.lastMinute(),
    };
  }

  @Get('counters')
  @Confining()
  @NO_STORE
  @Operation({
    summary: 'The most written counters',
    description,
    scope: 'read',
    query: HotCountersDto,
    returns: HotCounterList,
  })
  counters(@Filters() filters: object, @Req() request: FastifyRequest): HotCounterList {
    const { prefix, limit } = validated(HotCountersDto, filters);
    confine(callerOf(request), [prefix]);
    return { items: this.hot.top(prefix, limit) };
  }
}
