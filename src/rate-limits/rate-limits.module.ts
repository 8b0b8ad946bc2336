import { Module } from '@nestjs/common';
import { AccessModule } from '../access/index.js';
import { CallerLimit } from './caller-limit.js';
import { KeyedLimiter } from './keyed-limiter.js';
import { Limiter } from './limiter.js';
import { LimitsController } from './limits.controller.js';
import { LimitsService } from './limits.service.js';

const providers = [Limiter, KeyedLimiter, LimitsService, CallerLimit];

@Module({ imports: [AccessModule], controllers: [LimitsController], providers, exports: providers })
export class RateLimitsModule {}
