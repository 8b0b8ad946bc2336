import { Injectable } from '@nestjs/common';
import type { Row } from './workspace.js';

const SLOT_MS = 10_000;
const SLOTS = 6;
/** A slot holds twice this many keys at most, and its counts are short by under 1/KEPT of its writes. */
export const KEPT = 1000;

/** The counters that this instance has written most in the last minute (Misra and Gries's summary). */
@Injectable()
export class HotCounters {
  private readonly slots = new Map<number, Map<string, number>>();

  /** Takes the rows of one commit. */
  count(rows: readonly Row[], nowMs = performance.now()): void {
    const counts = this.slotAt(nowMs);
    for (const { after, writes } of rows) {
      if (!after || writes === 0) continue;
      const count = counts.get(after.info_key);
      // A copy, since a key may be a slice that keeps its whole request in memory.
      if (count === undefined) counts.set(` ${after.info_key}`.slice(1), writes);
      else counts.set(after.info_key, count + writes);
      if (counts.size === 2 * KEPT) thin(counts);
    }
  }

  top(prefix: string, limit: number, nowMs = performance.now()) {
    this.slotAt(nowMs);
    const sums = new Map<string, number>();
    for (const counts of this.slots.values()) {
      for (const [key, count] of counts) {
        if (key.startsWith(prefix)) sums.set(key, (sums.get(key) ?? 0) + count);
      }
    }
    return [...sums]
      .sort(([, a], [, b]) => b - a)
      .slice(0, limit)
      .map(([info_key, writes]) => ({ info_key, writes }));
  }

  /** Also drops the slots that have aged out. */
  private slotAt(nowMs: number): Map<string, number> {
    const now = Math.floor(nowMs / SLOT_MS);
    return this.slots.getOrInsertComputed(now, () => {
      for (const slot of this.slots.keys()) if (slot <= now - SLOTS) this.slots.delete(slot);
      return new Map();
    });
  }
}

/** Takes the median from every count, which removes at least half of the keys. */
function thin(counts: Map<string, number>): void {
  const median = new Uint32Array(counts.values()).sort()[KEPT] as number;
  for (const [key, count] of counts) {
    if (count > median) counts.set(key, count - median);
    else counts.delete(key);
  }
}
