import type { PrefixRule, RuleDto } from './rule.dto.js';

const NONE: Readonly<RuleDto> = {};

/** All rules, as of one version. It never changes. */
export class RuleSet {
  readonly byPrefix: ReadonlyMap<string, PrefixRule>;
  /** A key is looked up once for each length, however many rules have it. */
  private readonly lengths: number[];
  private readonly last = { key: '', rule: NONE };

  constructor(
    readonly version = -1,
    rules: PrefixRule[] = [],
  ) {
    this.byPrefix = new Map(rules.map((rule) => [rule.prefix, rule]));
    this.lengths = [...new Set(rules.map(({ prefix }) => prefix.length))].sort((a, b) => a - b);
  }

  /** Each field from the longest prefix that sets it. */
  for(key: string): Readonly<RuleDto> {
    // A write asks twice, and a hot key again and again.
    if (key === this.last.key) return this.last.rule;
    let found = NONE;
    for (const length of this.lengths) {
      if (length > key.length) break;
      const rule = this.byPrefix.get(key.slice(0, length));
      if (rule) found = found === NONE ? rule : Object.assign({}, found, rule);
    }
    [this.last.key, this.last.rule] = [key, found];
    return found;
  }

  /** The prefix whose `history_days` holds for the key, or the empty one. */
  historyPrefixOf(key: string): string {
    const prefixes = this.lengths.map((length) => key.slice(0, length));
    return prefixes.findLast((prefix) => this.byPrefix.get(prefix)?.history_days) ?? '';
  }
}
