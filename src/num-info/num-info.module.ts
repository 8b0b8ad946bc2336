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
import { HistoryPruner } from './history/history-pruner.js';
import { HistoryQueries } from './history/history-queries.js';
import { HistoryReader } from './history/history-reader.js';
import { HistoryController } from './history/history.controller.js';
import { SeriesReader } from './history/series-reader.js';
import { Totals } from './history/totals.js';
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
import { RuleBook } from './rules/rule-book.js';
import { RuleWriter } from './rules/rule-writer.js';
import { RulesController } from './rules/rules.controller.js';
import { Rules } from './rules/rules.js';
import { ExportController } from './transfer/export.controller.js';
import { CounterTable } from './write/counter-table.js';
import { CounterWriter } from './write/counter-writer.js';
import { ExpirySweep } from './write/expiry-sweep.js';
import { HotCounters } from './write/hot-counters.js';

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
  controllers: [
    NumInfoController,
    RulesController,
    HistoryController,
    ExportController,
    NumInfoGrpcController,
  ],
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
    ExpirySweep,
    HotCounters,
    Rules,
    RuleBook,
    RuleWriter,
    HistoryQueries,
    HistoryReader,
    SeriesReader,
    Totals,
    HistoryPruner,
    FastPath,
    GuestIncrements,
  ],
  exports: [NumInfoService, Boards, HotCounters],
})
export class NumInfoModule {}
