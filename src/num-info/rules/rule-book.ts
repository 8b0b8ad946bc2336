import { Injectable } from '@nestjs/common';
import { Database, Follower, sql, type Integer, type Sql, type Transaction } from '#cache';
import type { Context } from '../write/decide.js';
import { RuleSet } from './rule-set.js';
import type { PrefixRule } from './rule.dto.js';

export type RuleRow = { prefix: string } & Record<
  'min' | 'max' | 'ttl_ms' | 'history_days',
  Integer | null
>;

export const RULES = sql`SELECT prefix, min, max, ttl_ms, history_days FROM prefix_rule`;

export const ruleOf = ({ prefix, min, max, ttl_ms, history_days }: RuleRow): PrefixRule => ({
  prefix,
  ...(min !== null && { min: BigInt(min) }),
  ...(max !== null && { max: BigInt(max) }),
  ...(ttl_ms !== null && { ttl_ms: Number(ttl_ms) }),
  ...(history_days !== null && { history_days: Number(history_days) }),
});

/**
 * Gives a transaction the rules. They stay in memory, and the transaction checks their version under
 * a shared lock, so no rule can change before it commits.
 */
@Injectable()
export class RuleBook {
  /** Send it after the locks of rows, since it also reads the time. */
  readonly check: Sql;
  /** The same, for a transaction that changes rules. */
  readonly lock: Sql;

  private known = new RuleSet();

  constructor({ dialect }: Database, follower: Follower) {
    const select = sql`SELECT version, ${dialect.nowMs} AS now FROM prefix_rule_clock WHERE id = 1`;
    this.check = sql`${select} ${dialect.forShare}`;
    this.lock = sql`${select} ${dialect.forUpdate}`;
    follower.on('reset', () => (this.known = new RuleSet()));
  }

  /** Takes the rows that `check` or `lock` gave. */
  async contextOf(transaction: Transaction, rows: unknown[] = []): Promise<Context> {
    const { version, now } = rows[0] as Record<'version' | 'now', number>;
    const { known } = this;
    if (known.version === version) return { now, rules: known };
    const rules = await load(transaction, version, known.version < version ? known : new RuleSet());
    return { now, rules: (this.known = rules) };
  }
}

/** Reads only what has been set since, unless the count shows that a rule was deleted. */
async function load(transaction: Transaction, version: number, since: RuleSet): Promise<RuleSet> {
  const [changed = [], [counted] = []] = await transaction.run([
    sql`${RULES} WHERE version > ${since.version}`,
    sql`SELECT COUNT(*) AS count FROM prefix_rule`,
  ]);
  const rules = new RuleSet(version, [
    ...since.byPrefix.values(),
    ...(changed as RuleRow[]).map(ruleOf),
  ]);
  const isWhole = rules.byPrefix.size === (counted as { count: number }).count;
  return isWhole || since.version < 0 ? rules : load(transaction, version, new RuleSet());
}
