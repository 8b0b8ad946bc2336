import { Problem, sql, type Sql } from '#cache';
import { hasPrefix } from '../keys.js';
import { timeOf } from '../num-info.entity.js';
import type { Subject } from './subject.js';

// A horizon is the last change that was pruned. There is one for each prefix with `history_days`,
// so that a short rule does not cut off the readers of a long one.

export interface Horizon {
  position: number;
  at: number;
}

/** Read it after the changes, so that it covers any pruning that they missed. */
export function selectHorizon({ text, isKey }: Pick<Subject, 'text' | 'isKey'>): Sql {
  const points = Array.from(text);
  const prefixes = ['', ...points.map((_, index) => points.slice(0, index + 1).join(''))];
  const deciding = sql`SELECT COALESCE(MAX(prefix), '') FROM prefix_rule
    WHERE prefix IN (${prefixes}) AND history_days IS NOT NULL`;
  return sql`SELECT COALESCE(MAX(position), 0) AS position, COALESCE(MAX(at), 0) AS at FROM history_horizon
    WHERE (prefix IN (${prefixes}) AND prefix >= (${deciding}))
    ${isKey ? sql`` : sql`OR (${hasPrefix(text, sql`prefix`)})`}`;
}

/** Run these before a rule with `history_days` is stored. Its horizon starts where it stood. */
export const openHorizon = (prefix: string, days: number): Sql[] => [
  sql`REPLACE INTO history_horizon SELECT ${prefix}, position, at
    FROM (${selectHorizon({ text: prefix, isKey: true })}) inherited`,
  sql`INSERT INTO history_progress SELECT ${days}, 0 FROM prefix_rule_clock
    WHERE NOT EXISTS (SELECT 1 FROM history_progress WHERE days = ${days})`,
];

export const pruned = (what: string, keptFromMs: number) =>
  new Problem('pruned', `${what}: history here is whole only from ${timeOf(keptFromMs)}.`, {
    kept_from: timeOf(keptFromMs),
  });
