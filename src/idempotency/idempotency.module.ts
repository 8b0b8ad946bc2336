import { Module } from '@nestjs/common';
import { Chores, Database, pruneExpired, sql } from '#cache';
import { Settings } from '../config/index.js';

const PRUNE_EVERY_MS = 5000;

/** Deletes expired records. */
@Module({})
export class IdempotencyModule {
  constructor(database: Database, chores: Chores, { idempotencyTtlMs }: Settings) {
    chores.every(Math.min(PRUNE_EVERY_MS, idempotencyTtlMs), 'idempotency pruning', (stopping) =>
      pruneExpired(database, sql`idempotency_record`, sql`id`, stopping),
    );
  }
}
