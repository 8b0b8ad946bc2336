import { Global, Module } from '@nestjs/common';
import { APP_FILTER, APP_GUARD, DiscoveryModule } from '@nestjs/core';
import { AccessGuard } from './access.guard.js';
import { Bypass } from './bypass.js';
import { Precheck } from './precheck.js';
import { ProblemFilter } from './problems.js';

@Global()
@Module({
  imports: [DiscoveryModule],
  providers: [
    Bypass,
    Precheck,
    { provide: APP_GUARD, useClass: AccessGuard },
    { provide: APP_FILTER, useClass: ProblemFilter },
  ],
  exports: [Bypass],
})
export class HttpModule {}
