import { Module } from '@nestjs/common';
import { Database, RedisService } from '#cache';
import { MemoryTallies } from './memory-tallies.js';
import { RedisTallies } from './redis-tallies.js';
import { TalliesController } from './tallies.controller.js';
import { TalliesService } from './tallies.service.js';
import { TallyStore } from './tally.dto.js';

@Module({
  controllers: [TalliesController],
  providers: [
    TalliesService,
    {
      provide: TallyStore,
      inject: [RedisService, Database],
      useFactory: (redis: RedisService, database: Database) =>
        redis.client ? new RedisTallies(redis, database) : new MemoryTallies(),
    },
  ],
  exports: [TalliesService],
})
export class TalliesModule {}
