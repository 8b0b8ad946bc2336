import { areEqual, type Counter } from '../num-info.entity.js';
import { Board } from './board.js';

export const SLICE_ROWS = 2000;
/** Removing more in one go would hold up the event loop. */
const MAX_HELD = 3 * SLICE_ROWS;

/** The next rows by key. It resolves once the log is applied as far as they may show. */
export type ReadSlice = (after?: string) => Promise<Counter[]>;

/** A board that the log's entries keep changing while it is read from the table. */
export class LiveBoard {
  readonly board: Board;
  /** By the wall clock: until when it may be used. It is 0 before the first pass has ended. */
  expiresAt = 0;
  usedAt = Date.now();
  /** How much of the bound on memory it has been given. */
  countedBytes = 0;
  /** The pass that is running. It never rejects. */
  pass?: Promise<void>;
  /** Why it was dropped. */
  end?: Error;

  /** The keys that entries have changed since the slice in flight was asked for. */
  private changed?: Set<string>;

  constructor(prefix: string) {
    this.board = new Board(prefix);
  }

  get isReady(): boolean {
    return this.expiresAt > 0;
  }

  /** Without a counter, the key is gone. */
  apply(key: string, counter?: Counter): void {
    this.changed?.add(key);
    if (counter) this.board.set(counter);
    else this.board.delete(key);
  }

  /** Makes the board equal to the table. The first pass fills it, and later ones find changes by hand. */
  async readTable(read: ReadSlice): Promise<void> {
    let after: string | undefined;
    do {
      const changed = (this.changed = new Set());
      const rows = await read(after).finally(() => (this.changed = undefined));
      const last = rows[SLICE_ROWS - 1]?.info_key;
      const held = this.board.between(after, last, MAX_HELD + changed.size);
      if (held.length === MAX_HELD + changed.size)
        throw new Error('many rows were deleted by hand');
      this.merge(rows, held, changed);
      after = last;
    } while (after !== undefined);
  }

  /** Where an entry has come meanwhile, it is at least as new as the row. */
  private merge(rows: Counter[], held: Counter[], changed: ReadonlySet<string>): void {
    const unseen = new Map(held.map((counter) => [counter.info_key, counter]));
    for (const row of rows) {
      if (changed.has(row.info_key)) continue;
      const counter = unseen.get(row.info_key);
      if (!counter) this.board.add(row);
      else if (!areEqual(counter, row)) this.board.set(row);
      unseen.delete(row.info_key);
    }
    for (const key of unseen.keys()) if (!changed.has(key)) this.board.delete(key);
  }
}
