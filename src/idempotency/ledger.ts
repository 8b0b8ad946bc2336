import { Problem, sql, type Results, type Sql } from '#cache';

interface RecordRow {
  id: string;
  request: string;
  outcome: string;
  expires_at: number;
}

/** How a kind of write stores its outcomes. */
export interface Codec<Outcome> {
  encode(outcome: Outcome): string;
  decode(text: string): Outcome;
}

/** The idempotency records that one batch reads and adds. They commit with its writes. */
export class Ledger<Outcome> {
  private readonly stored = new Map<string, RecordRow>();
  private readonly added = new Map<string, { request: string; outcome: Outcome }>();

  /** Not a locking read: if another instance records a key first, our insert fails and we rerun. */
  static find(keys: string[]): Sql[] {
    if (keys.length === 0) return [];
    return [
      sql`SELECT id, request, outcome, expires_at FROM idempotency_record WHERE id IN (${keys})`,
    ];
  }

  /** Takes the results of `find`, and the time by the database's clock, which all instances share. */
  constructor(
    [rows = []]: Results,
    private readonly now: number,
    private readonly codec: Codec<Outcome>,
  ) {
    for (const row of rows as RecordRow[]) this.stored.set(row.id, row);
  }

  get isUnchanged(): boolean {
    return this.added.size === 0;
  }

  /** The first outcome, if the key has been used. `request` is the request's fingerprint. */
  recall(key: string, request: string): Outcome | Problem | undefined {
    const row = this.stored.get(key);
    const stored = row && row.expires_at > this.now ? row : undefined;
    const added = this.added.get(key);
    if (((stored ?? added)?.request ?? request) !== request) return idempotencyMismatch();
    return stored ? this.codec.decode(stored.outcome) : added?.outcome;
  }

  record(key: string, request: string, outcome: Outcome): void {
    this.added.set(key, { request, outcome });
  }

  /** Outcomes are encoded only now, so call it once they have their ids and fences. */
  save(ttlMs: number): Sql[] {
    const { now, added, codec } = this;
    if (added.size === 0) return [];
    const rows = Array.from(
      added,
      ([key, { request, outcome }]) =>
        sql`(${key}, ${request}, ${codec.encode(outcome)}, ${now + ttlMs})`,
    );
    const insert = sql`INSERT INTO idempotency_record (id, request, outcome, expires_at) VALUES ${rows}`;
    const expired = [...this.stored.keys()].filter((key) => added.has(key));
    if (expired.length === 0) return [insert];
    // The expiry is checked again, in case another instance has just reused the key.
    return [
      sql`DELETE FROM idempotency_record WHERE id IN (${expired}) AND expires_at <= ${now}`,
      insert,
    ];
  }
}

export const idempotencyMismatch = () =>
  new Problem(
    'idempotency_mismatch',
    'This Idempotency-Key was used for a different request; use a new key.',
  );
