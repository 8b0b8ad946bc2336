import type { LogEntry } from './change-log.js';
import { EVERYTHING, type Stamp, type Tag } from './tags.js';

const SLOTS = 2 ** 21;
const KNOWN_ENTRIES = 2 ** 17;

/** What an unbroken run of log entries says about a stamp, in fixed memory. */
export class History {
  applied: Stamp;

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

  /** Whether no entry after this revision names one of the tags. */
  unchangedSince(revision: number, tags: readonly Tag[]): boolean {
    if (revision < this.floor) return false;
    for (const tag of tags) if ((this.changedAt[tag % SLOTS] ?? Infinity) > revision) return false;
    return true;
  }

  isGood(stamp: Stamp, tags: readonly Tag[]): boolean {
    return this.knows(stamp) && this.unchangedSince(stamp.revision, tags);
  }

  /** Finds the entry that carries a token, looking back no further than `after`. */
  find(token: number, after: number): Stamp | undefined {
    const oldest = Math.max(after, this.applied.revision - KNOWN_ENTRIES);
    for (let revision = this.applied.revision; revision > oldest; revision--) {
      if (this.knows({ revision, token })) return { revision, token };
    }
    return undefined;
  }
}
