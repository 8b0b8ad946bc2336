import { Module } from '@nestjs/common';
import { NumInfoModule } from '../num-info/index.js';
import { AdminController } from './admin.controller.js';
import { HealthController, Readiness } from './health.controller.js';
import { HealthGrpcController } from './health.grpc-controller.js';
import { MetricsController } from './metrics.controller.js';

@Module({
  imports: [NumInfoModule],
  controllers: [HealthController, HealthGrpcController, AdminController, MetricsController],
  providers: [Readiness],
})
export class OperationsModule {}
