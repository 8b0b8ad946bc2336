import type { Tag } from '../change-log/index.js';
import type { Effect } from './write-tags.js';

/** More than this are named by their tables. */
const MAX_TAGS = 2000;
const MAX_EFFECTS = 10_000;

/** What one transaction has changed so far. */
export class Changes {
  /** Whether its caller is told of rows that another write, not yet acknowledged, may have left. */
  isVouching = false;
  /** Whether a CALL or its like may have committed a part, and begun again. */
  mayBeCommitted = false;

  private effects: Effect[] = [];
  /** How many effects there were at each savepoint. */
  private readonly savepoints = new Map<string, number>();
  private storedEffects = 0;

  /** `shape` names the schema by which its statements are understood. */
  constructor(readonly shape: string) {}

  get isEmpty(): boolean {
    return this.effects.length === 0;
  }

  /** Whether the tags would commit with the rows. */
  get isStored(): boolean {
    return this.storedEffects === this.effects.length;
  }

  get isContended(): boolean {
    return this.effects.some(({ isContended }) => isContended);
  }

  get tags(): Set<Tag> {
    const tags = new Set(this.effects.flatMap((effect) => effect.tags));
    return tags.size > MAX_TAGS ? this.coarse : tags;
  }

  private get coarse(): Set<Tag> {
    return new Set(this.effects.flatMap((effect) => effect.coarse));
  }

  add(effect: Effect): void {
    if (this.effects.push(effect) < MAX_EFFECTS) return;
    const coarse = [...this.coarse];
    this.effects = [{ tags: coarse, coarse, isContended: this.isContended }];
    this.savepoints.clear();
    this.storedEffects = 0;
  }

  markStored(): void {
    this.storedEffects = this.effects.length;
  }

  /** What must be logged all the same. */
  afterRollback(): this | undefined {
    this.storedEffects = 0;
    return this.mayBeCommitted ? this : undefined;
  }

  /** For SAVEPOINT, RELEASE and ROLLBACK TO. */
  follow(verb: string, statement: string): void {
    const name = /^[a-z ]+ (\w+)$/i.exec(statement)?.[1]?.toLowerCase();
    // Any other spelling might be of a name that is in use.
    if (name === undefined || verb === 'release') this.forget(name);
    else if (verb === 'savepoint') this.savepoints.set(name, this.effects.length);
    else this.effects.length = Math.min(this.savepoints.get(name) ?? Infinity, this.effects.length);
    if (verb === 'rollback') this.storedEffects = 0;
  }

  /** SQLite may hold an earlier savepoint of the same name. */
  private forget(name?: string): void {
    if (name === undefined) this.savepoints.clear();
    else this.savepoints.delete(name);
  }
}
