import { setImmediate as endOfTurn } from 'node:timers/promises';
import { Injectable, type BeforeApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { digest, Problem, Ticker, toQuotedJson } from '../../common/index.js';
import { Settings } from '../../config/index.js';
import { Database, sql, type Sql } from '../../database/index.js';
import type { Command } from './commands.js';
import { decodeOutcome, encodeOutcome, refused, type Outcome } from './outcome.js';

interface RecordRow {
  id: string;
  request: string;
  outcome: string;
  expires_at: number;
}

const PRUNE_EVERY_MS = 5000;
const PRUNE_ROWS = 1000n;

/** The idempotency records that one batch reads and adds. They commit with its writes. */
export class Ledger {
  private readonly now = Date.now();
  private readonly known = new Map<string, { request: string; outcome(): Outcome }>();
  private readonly added: string[] = [];
  private readonly expired: string[] = [];

  /** Not a locking read: if another instance records a key first, our insert fails and we rerun. */
  static find(keys: string[]): Sql[] {
    if (keys.length === 0) return [];
    return [
      sql`SELECT id, request, outcome, expires_at FROM idempotency_record WHERE id IN (${keys})`,
    ];
  }

  constructor(rows: unknown[]) {
    for (const { id, request, outcome, expires_at } of rows as RecordRow[]) {
      if (expires_at <= this.now) this.expired.push(id);
      else this.known.set(id, { request, outcome: () => decodeOutcome(outcome) });
    }
  }

  /** Runs the command unless its key has been used. */
  once(key: string, command: Command, run: () => Outcome): Outcome {
    const request = digest(toQuotedJson(command));
    const record = this.known.get(key);
    if (record?.request === request) return { ...record.outcome(), replayed: true };
    if (record) {
      const detail = 'This Idempotency-Key was used for a different request; use a new key.';
      return refused(new Problem('idempotency_mismatch', detail));
    }
    const outcome = run();
    this.known.set(key, { request, outcome: () => outcome });
    this.added.push(key);
    return outcome;
  }

  /** Call it once new counters have their ids. */
  save(ttlMs: number): Sql[] {
    const { now, added, expired } = this;
    if (added.length === 0) return [];
    const rows = added.flatMap((key) => {
      const record = this.known.get(key);
      if (!record) return [];
      return sql`(${key}, ${record.request}, ${encodeOutcome(record.outcome())}, ${now + ttlMs})`;
    });
    const insert = sql`INSERT INTO idempotency_record (id, request, outcome, expires_at) VALUES ${rows}`;
    return expired.length > 0 ? [deleteExpired(expired, now), insert] : [insert];
  }
}

/** The expiry is checked again, in case another instance has just reused the key. */
const deleteExpired = (keys: string[], now: number) =>
  sql`DELETE FROM idempotency_record WHERE id IN (${keys}) AND expires_at <= ${now}`;

@Injectable()
export class IdempotencyPruner implements OnModuleInit, BeforeApplicationShutdown {
  private readonly ticker = new Ticker(() => this.prune());
  private stopped = false;

  constructor(
    private readonly database: Database,
    private readonly settings: Settings,
  ) {}

  onModuleInit(): void {
    this.ticker.start(Math.min(PRUNE_EVERY_MS, this.settings.idempotencyTtlMs));
  }

  beforeApplicationShutdown(): Promise<void> {
    this.stopped = true;
    return this.ticker.stop();
  }

  /** In small transactions, so that writes get their turns in between. */
  private async prune(): Promise<void> {
    const now = Date.now();
    while (!this.stopped) {
      const rows = await this.database.control.read<{ id: string }>(
        sql`SELECT id FROM idempotency_record WHERE expires_at <= ${now} ORDER BY expires_at LIMIT ${PRUNE_ROWS}`,
      );
      if (rows.length === 0) return;
      const keys = rows.map(({ id }) => id);
      await this.database.writes.transaction((transaction) =>
        transaction.commit([deleteExpired(keys, now)]),
      );
      await endOfTurn();
    }
  }
}
