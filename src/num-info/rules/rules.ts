import { Injectable } from '@nestjs/common';
import { GroupCommit, invalid, sql, type Demand, type Problem, type Sql } from '#cache';
import { checked, identifier, validated, type Input } from '../../common/index.js';
import { hasPrefix } from '../keys.js';
import type { CounterQuery } from '../read/counter-query.js';
import { ScanLanes } from '../read/scan-lanes.js';
import { consistent } from '../write/commands.js';
import { ruleOf, RULES, type RuleRow } from './rule-book.js';
import { noRule, RULES_TAG, RuleWriter, type RuleChange } from './rule-writer.js';
import { RuleDto, RuleListDto, type PrefixRule, type RulePage } from './rule.dto.js';

const prefixOf = (input: unknown) => checked(identifier, 'prefix', input) as string;

const CACHING = { tags: [RULES_TAG], local: true, codec: undefined };

/** Every read and write of rules, validated. */
@Injectable()
export class Rules {
  private readonly changes: GroupCommit<RuleChange, Problem | undefined>;

  constructor(
    private readonly lanes: ScanLanes,
    writer: RuleWriter,
  ) {
    this.changes = new GroupCommit(writer);
  }

  one(prefix: string): CounterQuery<PrefixRule | null> {
    const where = sql`prefix = ${prefixOf(prefix)}`;
    return {
      ...CACHING,
      key: `prefix_rule:${prefix}`,
      load: async (demand) => (await this.find(where, 1, demand))[0] ?? null,
      absence: () => noRule(prefix),
      reveals: () => [prefix],
    };
  }

  list(input?: Input<RuleListDto>): CounterQuery<RulePage> {
    const { prefix, limit, cursor = '' } = validated(RuleListDto, input);
    const where = sql`prefix > ${cursor} AND ${hasPrefix(prefix, sql`prefix`)}`;
    return {
      ...CACHING,
      key: `prefix_rules:${JSON.stringify([prefix, limit, cursor])}`,
      load: async (demand) => {
        const found = await this.find(where, limit + 1, demand);
        const items = found.slice(0, limit);
        return { items, next_cursor: (found[limit] && items.at(-1)?.prefix) ?? null };
      },
      reveals: () => [prefix],
    };
  }

  /** Replaces the prefix's whole rule. */
  async set(prefix: string, fields: Input<RuleDto>): Promise<PrefixRule> {
    const rule = consistent(validated(RuleDto, fields));
    if (Object.keys(rule).length === 0) {
      throw invalid(
        'body',
        'must set min, max, ttl_ms or history_days. To remove a rule, delete it',
      );
    }
    await this.change({ prefix: prefixOf(prefix), rule });
    return Object.assign({ prefix }, rule);
  }

  async delete(prefix: string): Promise<void> {
    await this.change({ prefix: prefixOf(prefix) });
  }

  private async change(change: RuleChange): Promise<void> {
    const refusal = await this.changes.submit(change);
    if (refusal) throw refusal;
  }

  private async find(where: Sql, limit: number, demand: Demand): Promise<PrefixRule[]> {
    const page = sql`${RULES} WHERE ${where} ORDER BY prefix LIMIT ${BigInt(limit)}`;
    return (await this.lanes.page<RuleRow>(page, demand)).map(ruleOf);
  }
}
