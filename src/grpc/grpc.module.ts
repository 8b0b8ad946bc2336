import { Module } from '@nestjs/common';
import { GrpcHealthController } from './health.controller.js';

@Module({ controllers: [GrpcHealthController] })
export class GrpcModule {}
