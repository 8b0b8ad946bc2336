import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { Follower } from '../change-log/index.js';
import { CoreOptions } from '../common/index.js';
import type { Entry } from './query.js';

const ENTRY_OVERHEAD_BYTES = 400;
const ABSENCE_SHARE = 1 / 8;

/** Holds entries with good stamps. Absences have their own room, so that they evict no value. */
@Injectable()
export class MemoryLevel {
  private readonly values: LRUCache<string, Entry<unknown>>;
  private readonly absences: LRUCache<string, Entry<unknown>>;

  constructor(
    { memoryBytes }: CoreOptions,
    private readonly follower: Follower,
  ) {
    const room = (share: number) =>
      new LRUCache<string, Entry<unknown>>({
        maxSize: Math.floor(memoryBytes * share),
        // Twice the value: once as it is, and once as the response made of it.
        sizeCalculation: ({ value, tags }, key) =>
          ENTRY_OVERHEAD_BYTES + 2 * key.length + 8 * tags.length + 2 * roughBytes(value),
      });
    this.values = room(1 - ABSENCE_SHARE);
    this.absences = room(ABSENCE_SHARE);
    follower.on('reset', () => {
      this.values.clear();
      this.absences.clear();
    });
  }

  get size(): number {
    return this.values.size + this.absences.size;
  }

  /** Even if it is stale. */
  has(key: string): boolean {
    return this.values.has(key);
  }

  get(key: string, now: number): Entry<unknown> | undefined {
    const entry = this.values.get(key) ?? this.absences.get(key);
    if (!entry || entry.expiresAt <= now) return undefined;
    // Its token was checked on the way in, and a reset empties this level.
    return this.follower.history.unchangedSince(entry.stamp.revision, entry.tags)
      ? entry
      : undefined;
  }

  set(key: string, entry: Entry<unknown>): void {
    if (!this.follower.history.isGood(entry.stamp, entry.tags)) return;
    const absent = entry.value == null;
    (absent ? this.values : this.absences).delete(key);
    (absent ? this.absences : this.values).set(key, entry);
  }
}

function roughBytes(value: unknown): number {
  if (typeof value === 'string') return 16 + value.length;
  if (typeof value !== 'object' || value === null) return 16;
  if (ArrayBuffer.isView(value)) return 16 + value.byteLength;
  let bytes = 16;
  for (const member of Object.values(value)) bytes += roughBytes(member);
  return bytes;
}
