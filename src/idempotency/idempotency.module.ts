import { Module, type BeforeApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { Settings } from '../config/index.js';
import { Database, deleteExpired, sql } from '../database/index.js';
import { Chore } from '../metrics/index.js';

const PRUNE_EVERY_MS = 5000;

/** Deletes expired records. */
@Module({})
export class IdempotencyModule implements OnModuleInit, BeforeApplicationShutdown {
  private readonly pruning = new Chore('idempotency pruning', (stopping) =>
    deleteExpired(this.database, { table: sql`idempotency_record`, key: sql`id` }, stopping),
  );

  constructor(
    private readonly database: Database,
    private readonly settings: Settings,
  ) {}

  onModuleInit(): void {
    this.pruning.start(Math.min(PRUNE_EVERY_MS, this.settings.idempotencyTtlMs));
  }

  beforeApplicationShutdown(): Promise<void> {
    return this.pruning.stop();
  }
}
