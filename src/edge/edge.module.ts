import { Module } from '@nestjs/common';
import { AccessModule } from '../access/index.js';
import { EdgeLeases } from './edge-leases.js';
import { EdgeStamps } from './edge-stamps.js';
import { EdgeController } from './edge.controller.js';

/** What an instance does for the edges in deploy/edge. */
@Module({
  imports: [AccessModule],
  controllers: [EdgeController],
  providers: [EdgeLeases, EdgeStamps],
  exports: [EdgeStamps],
})
export class EdgeModule {}
