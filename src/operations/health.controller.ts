import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Get, Injectable, type OnModuleDestroy } from '@nestjs/common';
import { ApiOkResponse, ApiOperation, ApiResponse, ApiTags } from '@nestjs/swagger';
import { Chore, Committer, failRead, Follower, Problem } from '#cache';
import { NoApiKey } from '../access/index.js';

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
    await this.follower.poll().catch(failRead);
    // An instance that is unready gets no writes, which would show that it has recovered.
    if (this.committer.failing) await Promise.race([this.trialCommit.run(), sleep(TRIAL_WAIT_MS)]);
    if (this.committer.failing) throw new Problem('unavailable', 'The database takes no writes.');
  }

  onModuleDestroy(): void {
    this.stopping = true;
  }
}

const OK = { status: 'ok' };

@ApiTags('Operations')
@NoApiKey()
@Controller('health')
export class HealthController {
  constructor(private readonly readiness: Readiness) {}

  @Get('live')
  @ApiOperation({ summary: 'Liveness', description: 'The process answers.', security: [] })
  @ApiOkResponse({ description: 'Alive.', example: OK })
  live() {
    return OK;
  }

  @Get('ready')
  @ApiOperation({
    summary: 'Readiness',
    description: 'The database answers and takes writes. Redis is not needed.',
    security: [],
  })
  @ApiOkResponse({ description: 'Ready.', example: OK })
  @ApiResponse({ status: 503, description: 'The database is unavailable, or this is stopping.' })
  async ready() {
    await this.readiness.check();
    return OK;
  }
}
