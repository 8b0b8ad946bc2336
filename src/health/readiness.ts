import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { Committer, Follower } from '../changes/index.js';
import { Problem } from '../common/index.js';
import { Chore } from '../metrics/index.js';

const TRIAL_WAIT_MS = 500;

@Injectable()
export class Readiness implements OnModuleDestroy {
  /** Set at the first sign of a stop, so that load balancers look elsewhere while we still serve. */
  stopping = false;

  private readonly trialCommit = new Chore('trial commit', () =>
    this.committer.commit(() => Promise.resolve({ result: null, statements: [], tags: new Set() })),
  );

  constructor(
    private readonly follower: Follower,
    private readonly committer: Committer,
  ) {}

  /** Throws the reason why this instance should get no traffic. */
  async check(): Promise<void> {
    if (this.stopping) throw new Problem('unavailable', 'This instance is stopping.');
    await this.follower.poll().catch((cause: unknown) => {
      throw new Problem('unavailable', 'The database is unavailable.', {}, { cause });
    });
    // An instance that is unready gets no writes, which would show that it has recovered.
    if (this.committer.failing) await Promise.race([this.trialCommit.run(), sleep(TRIAL_WAIT_MS)]);
    if (this.committer.failing) throw new Problem('unavailable', 'The database takes no writes.');
  }

  onModuleDestroy(): void {
    this.stopping = true;
  }
}
