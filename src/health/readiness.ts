import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { Follower } from '../changes/index.js';
import { Problem } from '../common/index.js';

@Injectable()
export class Readiness implements OnModuleDestroy {
  /** Set at the first sign of a stop, so that load balancers look elsewhere while we still serve. */
  stopping = false;

  constructor(private readonly follower: Follower) {}

  /** Throws the reason why this instance should get no traffic. */
  async check(): Promise<void> {
    if (this.stopping) throw new Problem('unavailable', 'This instance is stopping.');
    await this.follower.poll().catch((cause: unknown) => {
      throw new Problem('unavailable', 'The database is unavailable.', {}, { cause });
    });
  }

  onModuleDestroy(): void {
    this.stopping = true;
  }
}
