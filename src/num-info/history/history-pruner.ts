import { setImmediate as endOfTurn } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Chores, Committer, Database, inSteps, sql, type Sql } from '#cache';
import { RuleBook } from '../rules/rule-book.js';
import type { RuleSet } from '../rules/rule-set.js';
import { HISTORY } from './recording.js';
import { scopesOf } from './subject.js';
import { MINUTE_MS } from './sums.js';
import { SUMMED } from './totals.js';

const EVERY_MS = 5000;
const CHANGES_PER_STEP = 1000n;
const DAY_MS = 86_400_000;

interface ChangeRow {
  position: number;
  at: number;
  info_key: string;
  days: number;
}

/**
 * For each `history_days` that was ever set, a pass follows the changes at that age. It deletes those
 * that neither their rule of the time nor their rule of today keeps longer.
 */
@Injectable()
export class HistoryPruner {
  constructor(
    private readonly database: Database,
    private readonly committer: Committer,
    private readonly book: RuleBook,
    chores: Chores,
  ) {
    chores.every(EVERY_MS, 'history pruning', (stopping) => inSteps(() => this.step(), stopping));
  }

  /** Returns whether it got anywhere. */
  private async step(): Promise<boolean> {
    const { control, dialect } = this.database;
    const passes = await control.read<Record<'days' | 'position', number>>(
      sql`SELECT days, position FROM history_progress WHERE days > 0
        AND days * ${DAY_MS} <= ${dialect.nowMs} - (SELECT at FROM history_change ORDER BY position LIMIT 1)`,
    );
    let hasMoved = false;
    for (const { days, position } of passes) {
      // On SQLite a query never yields.
      await endOfTurn();
      const next = sql`SELECT position, at, info_key, days FROM history_change
        WHERE position > ${position} AND position <= (${SUMMED}) ORDER BY position`;
      const due = (limit: bigint) =>
        control.read<ChangeRow>(
          sql`SELECT * FROM (${next} LIMIT ${limit}) next WHERE at <= ${dialect.nowMs} - ${days * DAY_MS} ORDER BY position`,
        );
      if ((await due(1n)).length === 0) continue;
      if (await this.pass(days, position, await due(CHANGES_PER_STEP))) hasMoved = true;
    }
    return hasMoved;
  }

  /** Returns false if another instance has taken this step. */
  private async pass(days: number, from: number, rows: ChangeRow[]): Promise<boolean> {
    const { forUpdate, skipLocked } = this.database.dialect;
    const { result } = await this.committer.commit(async (transaction) => {
      const [held = [], clock, [pass] = []] = await transaction.run([
        sql`${SUMMED} ${skipLocked}`,
        this.book.check,
        sql`SELECT position FROM history_progress WHERE days = ${days} ${forUpdate}`,
      ]);
      const last = rows.at(-1);
      if (held.length === 0 || !last || (pass as { position: number }).position !== from) {
        return { result: false, statements: [], tags: new Set() };
      }
      const { rules } = await this.book.contextOf(transaction, clock);
      const doomed = rows.filter(
        (row) => Math.max(row.days, rules.for(row.info_key).history_days ?? 0) <= days,
      );
      const progress = sql`UPDATE history_progress SET position = ${last.position} WHERE days = ${days}`;
      return {
        result: true,
        statements: [...deleting(doomed, rules), progress],
        tags: new Set(doomed.length > 0 ? [HISTORY] : []),
      };
    });
    return result;
  }
}

/** No series reaches back to the minute of a pruned change, so its marks go with it. */
function deleting(rows: ChangeRow[], rules: RuleSet): Sql[] {
  if (rows.length === 0) return [];
  const minutes = Map.groupBy(rows, ({ at }) => Math.floor(at / MINUTE_MS));
  const horizons = new Map(rows.map((row) => [rules.historyPrefixOf(row.info_key), row]));
  return [
    sql`DELETE FROM history_change WHERE position IN (${rows.map(({ position }) => position)})`,
    ...[...minutes].flatMap(([minute, changes]) => {
      const scopes = [...new Set(changes.flatMap(({ info_key }) => scopesOf(info_key)))];
      return [sql`history_mark`, sql`history_total`].map(
        (table) => sql`DELETE FROM ${table} WHERE scope IN (${scopes}) AND minute = ${minute}`,
      );
    }),
    ...[...horizons].map(
      ([
        prefix,
        { position, at },
      ]) => sql`UPDATE history_horizon SET position = ${position}, at = ${at}
        WHERE prefix = ${prefix} AND position < ${position}`,
    ),
  ];
}
