import { Module } from '@nestjs/common';
import { NumInfoModule } from '../num-info/index.js';
import { AdminController } from './admin.controller.js';
import { HealthController } from './health.controller.js';
import { MetricsController } from './metrics.controller.js';
import { Readiness } from './readiness.js';

@Module({
  imports: [NumInfoModule],
  controllers: [HealthController, AdminController, MetricsController],
  providers: [Readiness],
})
export class HealthModule {}
