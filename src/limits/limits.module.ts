import { Global, Module } from '@nestjs/common';
import { CallerLimit } from './caller-limit.js';
import { ClientAddress } from './client-address.js';
import { KeyedLimiter } from './keyed-limiter.js';
import { Limiter } from './limiter.js';
import { LimitsController } from './limits.controller.js';
import { LimitsService } from './limits.service.js';

const providers = [Limiter, KeyedLimiter, LimitsService, ClientAddress, CallerLimit];

@Global()
@Module({ controllers: [LimitsController], providers, exports: providers })
export class LimitsModule {}
