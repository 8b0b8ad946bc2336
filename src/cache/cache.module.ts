import { CacheModule as CacheManagerModule } from '@nestjs/cache-manager';
import { Global, Module } from '@nestjs/common';
import { RedisService } from '../redis/index.js';
import { CacheService } from './cache.service.js';
import { EdgeStamps } from './edge-stamps.js';
import { MemoryLevel } from './memory-level.js';
import { RedisLevel, redisStore } from './redis-level.js';
import { Shortcut } from './shortcut.js';
import { Staleness } from './staleness.js';

@Global()
@Module({
  imports: [
    CacheManagerModule.registerAsync({
      inject: [RedisService],
      useFactory: ({ client }: RedisService) => ({ stores: client && redisStore(client) }),
    }),
  ],
  providers: [CacheService, EdgeStamps, MemoryLevel, RedisLevel, Shortcut, Staleness],
  exports: [CacheService, EdgeStamps, MemoryLevel, Shortcut, Staleness],
})
export class CacheModule {}
