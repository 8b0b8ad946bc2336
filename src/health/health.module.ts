import { Module } from '@nestjs/common';
import { NumInfoModule } from '../num-info/index.js';
import { AdminController } from './admin.controller.js';
import { HealthController } from './health.controller.js';

@Module({ imports: [NumInfoModule], controllers: [HealthController, AdminController] })
export class HealthModule {}
