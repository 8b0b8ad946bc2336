import { Module } from '@nestjs/common';
import { APP_FILTER, APP_GUARD, DiscoveryModule, HttpAdapterHost } from '@nestjs/core';
import { AccessModule } from '../access/index.js';
import { Settings } from '../config/index.js';
import { AccessGuard } from './access.guard.js';
import { PlainRoutes } from './plain-routes.js';
import { Precheck } from './precheck.js';
import { ProblemFilter } from './problems.js';
import { onAdapter } from './server/adapter.js';
import { crossOrigin } from './server/cross-origin.js';

/** What every HTTP route gets: CORS, the API key check, and errors as problems. */
@Module({
  imports: [AccessModule, DiscoveryModule],
  providers: [
    PlainRoutes,
    Precheck,
    { provide: APP_GUARD, useClass: AccessGuard },
    { provide: APP_FILTER, useClass: ProblemFilter },
  ],
  exports: [PlainRoutes],
})
export class HttpModule {
  constructor(settings: Settings, host: HttpAdapterHost) {
    onAdapter(host, ({ stages }) => (stages.crossOrigin = crossOrigin(settings)));
  }
}
