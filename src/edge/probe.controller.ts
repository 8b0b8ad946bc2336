import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Get, HttpCode, type OnModuleDestroy } from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import { NoApiKey } from '../access/index.js';
import { Follower } from '../changes/index.js';
import { Problem } from '../common/index.js';

/** Three of an edge's probes (deploy/edge/lua/edge/peers.lua). */
const DRAIN_MS = 600;
const WATCHED_MS = 5000;

/** Tells edges whether to send requests here. */
@ApiExcludeController()
@NoApiKey()
@Controller('health/edge')
export class ProbeController implements OnModuleDestroy {
  private probedMs = -Infinity;
  private isStopping = false;

  constructor(private readonly follower: Follower) {}

  @Get()
  @HttpCode(204)
  probe(): void {
    this.probedMs = performance.now();
    if (this.isStopping) throw new Problem('unavailable', 'This instance is stopping.');
    if (this.follower.failing) throw new Problem('unavailable', 'The database is unavailable.');
  }

  /** Edges must turn away first: a write that meets a closing connection cannot be retried. */
  async onModuleDestroy(): Promise<void> {
    this.isStopping = true;
    if (performance.now() - this.probedMs < WATCHED_MS) await sleep(DRAIN_MS);
  }
}
