import { Problem } from '#cache';

/** The names that a caller may touch: those under some prefixes. */
export class Reach {
  constructor(readonly prefixes: readonly string[]) {}

  /** Takes a key, or a prefix that stands for every key under it. */
  covers(key: string): boolean {
    return this.prefixes.some((prefix) => key.startsWith(prefix));
  }

  /** The refusal follows from the request alone, so it tells nothing of what exists. */
  objectionTo(keys: readonly string[]): Problem | undefined {
    const outside = keys.find((key) => !this.covers(key));
    return outside === undefined ? undefined : this.refusalOf(outside);
  }

  confine(keys: readonly string[]): void {
    const objection = this.objectionTo(keys);
    if (objection) throw objection;
  }

  /** It names no prefix, since it is part of a batch's fingerprint, which outlives a key. */
  protected refusalOf(key: string): Problem {
    const detail = key
      ? `"${key}" is outside the prefixes of this API key.`
      : 'This API key is limited to some prefixes, so give one of them as prefix.';
    return new Problem('forbidden', detail);
  }
}

/** What anyone may do on one kind of route: read, or increment, under the public prefixes. */
export class Guest extends Reach {
  constructor(
    prefixes: readonly string[],
    /** `unauthorized` where sending a key would help. */
    private readonly code: 'unauthorized' | 'forbidden',
    /** How long browsers and CDNs may keep an answer. */
    readonly maxAgeSeconds = 0,
  ) {
    super(prefixes);
  }

  refusal(reason: string): Problem {
    return new Problem(this.code, `${reason}, so it needs an API key that allows it.`);
  }

  protected override refusalOf(): Problem {
    return this.refusal('This reaches outside the public prefixes');
  }
}
