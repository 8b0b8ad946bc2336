import { Injectable, type OnModuleDestroy } from '@nestjs/common';

/** Set at the first sign of a stop, so that load balancers look elsewhere while we still serve. */
@Injectable()
export class Readiness implements OnModuleDestroy {
  stopping = false;

  onModuleDestroy(): void {
    this.stopping = true;
  }
}
