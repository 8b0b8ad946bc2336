import { Global, Module } from '@nestjs/common';
import { LockGate } from './lock-gate.js';
import { LockTable } from './lock-table.js';
import { LocksController } from './locks.controller.js';
import { LocksService } from './locks.service.js';

@Global()
@Module({
  controllers: [LocksController],
  providers: [LocksService, LockTable, LockGate],
  exports: [LocksService],
})
export class LocksModule {}
