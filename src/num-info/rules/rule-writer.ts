import { Injectable } from '@nestjs/common';
import {
  Committer,
  Problem,
  sql,
  tag,
  type BatchWriter,
  type Committed,
  type RowStates,
  type Sql,
} from '#cache';
import { openHorizon } from '../history/horizon.js';
import { RuleBook } from './rule-book.js';
import type { RuleDto } from './rule.dto.js';

const MAX_RULES = 50_000;

export const RULES_TAG = tag('num_info:rules');

/** Without a rule, the prefix's rule is deleted. */
export interface RuleChange {
  prefix: string;
  rule?: RuleDto;
}

export const noRule = (prefix: string) =>
  new Problem('not_found', `No rule has the prefix "${prefix}".`);

/** Writes of counters wait while rules change, so many changes share a short transaction. */
@Injectable()
export class RuleWriter implements BatchWriter<RuleChange, Problem | undefined> {
  constructor(
    private readonly committer: Committer,
    private readonly book: RuleBook,
  ) {}

  weightOf(): number {
    return 40;
  }

  rowsOf(): never[] {
    return [];
  }

  probe(): Promise<RowStates> {
    return Promise.resolve({ present: new Set(), locked: new Set() });
  }

  riskOf(): undefined {
    return undefined;
  }

  write(changes: RuleChange[]): Promise<Committed<(Problem | undefined)[]>> {
    return this.committer.commit(async (transaction) => {
      const [clock] = await transaction.run([this.book.lock]);
      const { rules } = await this.book.contextOf(transaction, clock);
      const prefixes = new Set(rules.byPrefix.keys());
      const statements: Sql[] = [];
      let { version } = rules;
      const result = changes.map(({ prefix, rule }) => {
        if (!rule && !prefixes.delete(prefix)) return noRule(prefix);
        if (rule && !prefixes.has(prefix) && prefixes.size >= MAX_RULES) {
          return new Problem(
            'too_many_rules',
            `There can be ${MAX_RULES} rules; delete one first.`,
          );
        }
        if (rule) prefixes.add(prefix);
        statements.push(...statementsOf({ prefix, rule }, ++version));
        return undefined;
      });
      statements.push(sql`UPDATE prefix_rule_clock SET version = ${version}`);
      return { result, statements, tags: new Set([RULES_TAG]) };
    });
  }
}

function statementsOf({ prefix, rule }: RuleChange, version: number): Sql[] {
  if (!rule) return [sql`DELETE FROM prefix_rule WHERE prefix = ${prefix}`];
  const { min = null, max = null, ttl_ms = null, history_days = null } = rule;
  return [
    ...(history_days ? openHorizon(prefix, history_days) : []),
    sql`REPLACE INTO prefix_rule (prefix, version, min, max, ttl_ms, history_days)
      VALUES (${[prefix, version, min, max, ttl_ms, history_days]})`,
  ];
}
