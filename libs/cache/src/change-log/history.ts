import type { LogEntry } from './change-log.js';
import { EVERYTHING, type Stamp, type Tag } from './tags.js';

const SLOTS = 2 ** 21;
const KNOWN_ENTRIES = 2 ** 17;

/** What an unbroken run of log entries says about a stamp, in fixed memory. */
export class History {
  applied: Stamp;
  /** Up to here the entries are known to be on the database's disk. */
  synced = -1;

  /** Nothing is known of the entries before this one. */
  private floor: number;
  private readonly changedAt = new Float64Array(SLOTS);
  private readonly tokens = new Float64Array(KNOWN_ENTRIES);

  constructor(start: Stamp) {
    this.applied = start;
    this.floor = start.revision;
    this.tokens[start.revision % KNOWN_ENTRIES] = start.token;
  }

  apply({ revision, token, tags }: LogEntry): void {
    for (const tag of tags) {
      if (tag === EVERYTHING) this.floor = revision;
      else this.changedAt[tag % SLOTS] = revision;
    }
    this.tokens[revision % KNOWN_ENTRIES] = token;
    this.applied = { revision, token };
  }

  /** Whether the stamp is a recent entry of this history. */
  knows({ revision, token }: Stamp): boolean {
    const age = this.applied.revision - revision;
    return age >= 0 && age < KNOWN_ENTRIES && this.tokens[revision % KNOWN_ENTRIES] === token;
  }

  /** The revision of the last entry that may have named one of the tags. */
  lastChange(tags: readonly Tag[]): number {
    let last = this.floor;
    for (const tag of tags) last = Math.max(last, this.changedAt[tag % SLOTS] ?? Infinity);
    return last;
  }

  unchangedSince(revision: number, tags: readonly Tag[]): boolean {
    return this.lastChange(tags) <= revision;
  }

  isGood(stamp: Stamp, tags: readonly Tag[]): boolean {
    return this.knows(stamp) && this.unchangedSince(stamp.revision, tags);
  }

  noteSynced(revision: number): void {
    this.synced = Math.max(this.synced, revision);
  }
}
