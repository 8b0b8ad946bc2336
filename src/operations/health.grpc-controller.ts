import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, UseFilters } from '@nestjs/common';
import { GrpcMethod } from '@nestjs/microservices';
import { Problem } from '#cache';
import {
  COUNTER_SERVICE,
  GrpcProblemFilter,
  streamReplies,
  type StreamCall,
} from '../grpc/index.js';
import { Readiness } from './health.controller.js';

const HEALTH = 'grpc.health.v1.Health';
const SERVICES = ['', COUNTER_SERVICE];
const WATCH_EVERY_MS = 500;

/** Readiness, by the standard protocol. Like /health/ready, it needs no key. */
@Controller()
@UseFilters(GrpcProblemFilter)
export class HealthGrpcController {
  private round?: Promise<unknown>;

  constructor(private readonly readiness: Readiness) {}

  @GrpcMethod(HEALTH)
  async check({ service = '' }) {
    if (SERVICES.includes(service)) return { status: await this.status() };
    throw new Problem('not_found', `service must be empty or ${COUNTER_SERVICE}`);
  }

  @GrpcMethod(HEALTH)
  watch({ service = '' }, _: unknown, call: StreamCall) {
    return streamReplies(call, (signal) => this.changes(service, signal));
  }

  private status(): Promise<'SERVING' | 'NOT_SERVING'> {
    return this.readiness.check().then(
      () => 'SERVING',
      () => 'NOT_SERVING',
    );
  }

  private async *changes(service: string, signal: AbortSignal) {
    for (let sent; !signal.aborted; await this.nextRound()) {
      const last = this.readiness.stopping;
      const status = SERVICES.includes(service) ? await this.status() : 'SERVICE_UNKNOWN';
      if (status !== sent) yield { status };
      if (last) return;
      sent = status;
    }
  }

  /** All watchers wake together, so that they share one poll. */
  private nextRound(): Promise<unknown> {
    return (this.round ??= sleep(WATCH_EVERY_MS).then(() => (this.round = undefined)));
  }
}
