import { Global, Module } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';
import { READS } from '../database/index.js';
import { EntitiesModule } from '../entities/index.js';
import { NumInfoGrpcController } from './grpc/num-info.grpc-controller.js';
import { InvalidationListener } from './invalidation.listener.js';
import { NumInfoController } from './num-info.controller.js';
import { NumInfo } from './num-info.entity.js';
import { NumInfoService } from './num-info.service.js';
import { CounterLoader } from './read/counter-loader.js';
import { CounterQueries } from './read/counter-queries.js';
import { CounterWatcher } from './read/counter-watcher.js';
import { PrefixScanner } from './read/prefix-scanner.js';
import { ScanLanes } from './read/scan-lanes.js';
import { GuestIncrements } from './rest/guest-increments.js';
import { IncrementShortcut } from './rest/increment-shortcut.js';
import { prefixTag } from './tags.js';
import { CounterTable } from './write/counter-table.js';
import { CounterWriter } from './write/counter-writer.js';

@Global()
@Module({
  imports: [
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
    CounterWatcher,
    CounterWriter,
    CounterTable,
    IncrementShortcut,
    GuestIncrements,
  ],
  exports: [NumInfoService],
})
export class NumInfoModule {}
