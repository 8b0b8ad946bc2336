import { Module } from '@nestjs/common';
import { EdgeController } from './edge.controller.js';
import { EdgeLeases } from './edge-leases.js';

/** What an instance does for the edges in deploy/edge. */
@Module({ controllers: [EdgeController], providers: [EdgeLeases] })
export class EdgeModule {}
