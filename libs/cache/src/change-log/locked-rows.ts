import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { withDeadline } from '../common/index.js';
import { sql, type Database, type Sql } from '../database/index.js';

export type RowName = string | number;

export interface RowStates {
  present: ReadonlySet<RowName>;
  locked: ReadonlySet<RowName>;
}

const MAX_ROWS = 10_000;
const PROBE_EVERY_MS = 50;
const PROBE_DEADLINE_MS = 1000;
const RECENT_MS = 5000;

/** The rows that someone else has held past a lock wait. It looks again until they are free. */
export class LockedRows extends EventEmitter<{ probed: [] }> {
  private readonly rows = new Set<RowName>();
  private seenMs = -Infinity;

  constructor(private readonly lookAt: (rows: RowName[]) => Promise<RowStates>) {
    super();
  }

  get isEmpty(): boolean {
    return this.rows.size === 0;
  }

  /** Whether a lock was met lately, so that more are likely. */
  get isRecent(): boolean {
    return performance.now() < this.seenMs + RECENT_MS;
  }

  has(row: RowName): boolean {
    return this.rows.has(row);
  }

  /** Call it after a lock wait has timed out. Returns whether one of these rows explains that. */
  async search(rows: RowName[]): Promise<boolean> {
    this.seenMs = performance.now();
    const { locked } = await this.probe(rows);
    const isWatching = !this.isEmpty;
    for (const row of locked) if (this.rows.size < MAX_ROWS) this.rows.add(row);
    if (!isWatching) void this.watch();
    return locked.size > 0;
  }

  /** If it fails it finds nothing, and the writes that follow report why. */
  async probe(rows: RowName[]): Promise<RowStates> {
    const present = new Set(rows);
    const nothing = { present, locked: new Set<RowName>() };
    if (present.size === 0) return nothing;
    const late = () => new Error('late');
    return withDeadline(this.lookAt([...present]), PROBE_DEADLINE_MS, late).catch(() => nothing);
  }

  private async watch(): Promise<void> {
    while (!this.isEmpty) {
      await sleep(PROBE_EVERY_MS);
      this.seenMs = performance.now();
      const rows = [...this.rows];
      const { locked } = await this.probe(rows);
      for (const row of rows) if (!locked.has(row)) this.rows.delete(row);
      this.emit('probed');
    }
  }
}

/** Waits for no row. `selects` must give every column by which a row can be named, and no other. */
export async function stateOfRows(
  { writes, dialect }: Database,
  selects: Sql[],
): Promise<RowStates> {
  const locking = selects.map((select) => sql`${select} ${dialect.skipLocked}`);
  const results = await writes.transaction((transaction) =>
    transaction.commit([...selects, ...locking]),
  );
  const namesFrom = (start: number) =>
    results
      .slice(start, start + selects.length)
      .flatMap((rows) => rows.flatMap((row) => Object.values(row as Record<string, RowName>)));
  const [present, free] = [namesFrom(0), new Set(namesFrom(selects.length))];
  return { present: new Set(present), locked: new Set(present.filter((row) => !free.has(row))) };
}
