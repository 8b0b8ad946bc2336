import { Module } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';

import { AccessModule } from '../access/index.js';
import { READS } from '../database/index.js';
import { EdgeModule } from '../edge/index.js';
import { HttpModule } from '../http/index.js';
import { IdempotencyModule } from '../idempotency/index.js';
import { EntitiesModule } from '../modules/index.js';
import { RateLimitsModule } from '../rate-limits/index.js';
import { Boards } from './boards/boards.js';
import { NumInfoGrpcController } from './grpc/num-info.grpc-controller.js';
import { InvalidationListener } from './invalidation.listener.js';
import { prefixTag } from './keys.js';
import { NumInfoController } from './num-info.controller.js';
import { NumInfo } from './num-info.entity.js';
import { NumInfoService } from './num-info.service.js';
import { ChangeFeed } from './read/change-feed.js';
import { CounterLoader } from './read/counter-loader.js';
import { CounterQueries } from './read/counter-queries.js';
import { CounterWatcher } from './read/counter-watcher.js';
import { PrefixScanner } from './read/prefix-scanner.js';
import { ScanLanes } from './read/scan-lanes.js';
import { WriteThrough } from './read/write-through.js';
import { FastPath } from './rest/fast-path.js';
import { GuestIncrements } from './rest/guest-increments.js';
import { CounterTable } from './write/counter-table.js';
import { CounterWriter } from './write/counter-writer.js';

@Module({
  imports: [
    AccessModule,
    EdgeModule,
    HttpModule,
    IdempotencyModule,
    RateLimitsModule,
    TypeOrmModule.forFeature([NumInfo], READS),
    // Every key has the empty prefix.
    EntitiesModule.forFeature([NumInfo], { writerTags: [prefixTag('')] }),
  ],
  controllers: [NumInfoController, NumInfoGrpcController],
  providers: [
    NumInfoService,
    InvalidationListener,
    CounterQueries,
    CounterLoader,
    PrefixScanner,
    ScanLanes,
    Boards,
    ChangeFeed,
    WriteThrough,
    CounterWatcher,
    CounterWriter,
    CounterTable,
    FastPath,
    GuestIncrements,
  ],
  exports: [NumInfoService, Boards],
})
export class NumInfoModule {}
