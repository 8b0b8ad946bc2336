import { Controller, Get, Header } from '@nestjs/common';
import { ApiProduces, ApiTags } from '@nestjs/swagger';
import { collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { Follower, Lease, MemberTable, MemoryLevel, RedisService, registry } from '#cache';
import { Operation } from '../http/index.js';
import { Boards, NumInfoService } from '../num-info/index.js';

@ApiTags('Operations')
@Controller('metrics')
export class MetricsController {
  private readonly registry = Registry.merge([registry]);

  constructor(
    follower: Follower,
    lease: Lease,
    memberTable: MemberTable,
    memory: MemoryLevel,
    redis: RedisService,
    counters: NumInfoService,
    boards: Boards,
  ) {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 20 });
    this.gauge('database_up', '1 if the last poll succeeded.', () => !follower.failing);
    this.gauge('leased', '1 while hits need no query.', () => lease.isHeld);
    this.gauge('members', 'Instances and edges that hold leases.', () => memberTable.members.size);
    this.gauge('revision', 'The last log entry applied.', () => follower.applied.revision);
    this.gauge('write_queue_depth', 'Operations not yet answered.', () => counters.queueDepth);
    this.gauge('cache_entries', 'Values and absences in memory.', () => memory.size);
    this.gauge('boards', 'Prefixes that have an index.', () => boards.count);
    this.gauge('board_bytes', 'The memory that those take.', () => boards.bytes);
    this.gauge('redis_configured', '1 if REDIS_URL is set.', () => redis.client !== undefined);
    this.gauge('redis_up', '1 while connected to Redis.', () => redis.client?.status === 'ready');
    this.gauge('redis_breaker_open', '1 while it is open.', () => redis.breakerState === 'open');
  }

  // The figures name no counter, and a scraper should not have to hold a key that can write.
  @Get()
  @Header('cache-control', 'no-store')
  @Header('content-type', Registry.PROMETHEUS_CONTENT_TYPE)
  @ApiProduces('text/plain')
  @Operation({ summary: 'Prometheus metrics', scope: 'read', query: 'ignored', returns: String })
  scrape(): Promise<string> {
    return this.registry.metrics();
  }

  private gauge(name: string, help: string, read: () => number | boolean): void {
    new Gauge({
      name: `numinfo_${name}`,
      help,
      registers: [this.registry],
      collect() {
        this.set(Number(read()));
      },
    });
  }
}
