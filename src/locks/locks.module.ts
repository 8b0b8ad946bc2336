import { Module } from '@nestjs/common';
import { IdempotencyModule } from '../idempotency/index.js';
import { LockGate } from './lock-gate.js';
import { LockTable } from './lock-table.js';
import { LocksController } from './locks.controller.js';
import { LocksService } from './locks.service.js';

@Module({
  imports: [IdempotencyModule],
  controllers: [LocksController],
  providers: [LocksService, LockTable, LockGate],
  exports: [LocksService],
})
export class LocksModule {}
