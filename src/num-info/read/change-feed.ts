import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { Acknowledgements, EVERYTHING, Follower, Lease, type LogEntry, type Tag } from '#cache';
import { prefixTag, TABLE } from '../keys.js';
import type { Counter } from '../num-info.entity.js';
import type { CounterChange } from '../num-info.events.js';
import { CACHE_FORMAT, COUNTER_JSON } from './codecs.js';

const MAX_DATA_BYTES = 2 ** 20;
/** A write to counters names at least one of these. */
const ANY_COUNTER = [EVERYTHING, TABLE, prefixTag('')];

/** What one entry did to the table. The keys were removed first. */
export interface Changes {
  removed: string[];
  stored: Counter[];
}

export interface ChangeListener {
  /** Other instances' entries are decoded only if someone is. */
  isInterested(): boolean;
  changed(changes: Changes, entry: LogEntry, isOwn: boolean): void;
  /** For an entry that does not carry its counters, and so voids what depends on its tags. */
  obscured?(mayName: (tag: Tag) => boolean): void;
}

type Stored = [format: string, removed: string[], stored: unknown[]];

/** Puts the changed counters into each log entry, and hands them out as entries are applied. */
@Injectable()
export class ChangeFeed {
  private readonly listeners: ChangeListener[] = [];
  /** This instance's entries, by token. Those of rolled-back batches are never asked for. */
  private readonly own = new LRUCache<number, Changes>({ max: 16 });

  constructor(
    follower: Follower,
    private readonly lease: Lease,
    private readonly acknowledgements: Acknowledgements,
  ) {
    follower.on('applied', (entry) => this.take(entry));
  }

  follow(listener: ChangeListener): void {
    this.listeners.push(listener);
  }

  /** The data for the entry with this token, unless it would be too large or go unread. */
  describe(token: number, rows: readonly CounterChange[]): string | undefined {
    const changes: Changes = { removed: [], stored: [] };
    for (const { before, after } of rows) {
      if (before && before.info_key !== after?.info_key) changes.removed.push(before.info_key);
      if (after) changes.stored.push(after);
    }
    this.own.set(token, changes);
    // Without a lease it cannot tell: instances with no Redis are not members.
    if (this.lease.isHeld && this.acknowledgements.isAlone) return undefined;
    const stored: Stored = [
      CACHE_FORMAT,
      changes.removed,
      changes.stored.map((each) => COUNTER_JSON.toJson(each)),
    ];
    const data = Buffer.from(JSON.stringify(stored)).toString('base64');
    return data.length > MAX_DATA_BYTES ? undefined : data;
  }

  private take(entry: LogEntry): void {
    const own = this.own.peek(entry.token);
    if (own) this.own.delete(entry.token);
    else if (!this.listeners.some((each) => each.isInterested())) return;
    const changes = own ?? decode(entry.data);
    if (changes) {
      for (const listener of this.listeners) listener.changed(changes, entry, own !== undefined);
    } else if (ANY_COUNTER.some((tag) => entry.tags.includes(tag))) {
      const tags = new Set(entry.tags);
      const mayName = (tag: Tag) => tags.has(tag) || tags.has(TABLE) || tags.has(EVERYTHING);
      for (const listener of this.listeners) listener.obscured?.(mayName);
    }
  }
}

/** Nothing where there is no data, or it is of a release with other columns, or was damaged. */
function decode(data?: string): Changes | undefined {
  if (data === undefined) return undefined;
  try {
    const [format, removed, stored] = JSON.parse(Buffer.from(data, 'base64').toString()) as Stored;
    if (format !== CACHE_FORMAT) return undefined;
    return { removed, stored: stored.map((each) => COUNTER_JSON.fromJson(each)) };
  } catch {
    return undefined;
  }
}
