import { Problem } from '../common/index.js';

/** What anyone may do on one kind of route: read, or increment, under the public prefixes. */
export class Guest {
  constructor(
    private readonly prefixes: readonly string[],
    /** `unauthorized` where sending a key would help. */
    private readonly code: 'unauthorized' | 'forbidden',
    /** How long browsers and CDNs may keep an answer. */
    readonly maxAgeSeconds = 0,
  ) {}

  /** Takes a key, or a prefix that stands for every key under it. */
  covers(key: string): boolean {
    return this.prefixes.some((prefix) => key.startsWith(prefix));
  }

  /** The refusal is the same whatever is asked for, so it tells nothing of what exists. */
  confine(keys: readonly string[]): void {
    if (!keys.every((key) => this.covers(key))) {
      throw this.refusal('This reaches outside the public prefixes');
    }
  }

  refusal(reason: string): Problem {
    return new Problem(this.code, `${reason}, so it needs an API key that allows it.`);
  }
}
