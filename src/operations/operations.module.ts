import { Module } from '@nestjs/common';
import { NumInfoModule } from '../num-info/index.js';
import { ActivityController } from './activity.controller.js';
import { AdminController } from './admin.controller.js';
import { HealthController, Readiness } from './health.controller.js';
import { HealthGrpcController } from './health.grpc-controller.js';
import { MetricsController } from './metrics.controller.js';
import { TrafficLog } from './traffic-log.js';

@Module({
  imports: [NumInfoModule],
  controllers: [
    HealthController,
    HealthGrpcController,
    AdminController,
    ActivityController,
    MetricsController,
  ],
  providers: [Readiness, TrafficLog],
})
export class OperationsModule {}
