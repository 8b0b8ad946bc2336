import { setImmediate as endOfTurn } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Chores, Database, inSteps, sql, type Integer, type Sql } from '#cache';
import { chunksOf } from '../chunks.js';
import { BY_POSITION } from './history-reader.js';
import { scopesOf } from './subject.js';
import {
  plus,
  selectSums,
  sumsOf,
  sumsOfGroup,
  ZERO,
  type GroupRow,
  type StoredSums,
  type Sums,
} from './sums.js';

const EVERY_MS = 5000;
const CHANGES_PER_READ = 10_000;
/** A step reads on until it has this many minutes of scopes, or this many changes. */
const STEP = { cells: 15_000, changes: 500_000 };

/** What one scope changed by in one minute, and the position at which that began. */
type Cell = Sums & { position: number };
type Cells = Map<string, Map<number, Cell>>;
type TotalRow = StoredSums & { scope: string; minute: number };

/** Who holds this row may change the totals and prune. Its position is the last that is summed. */
export const SUMMED = sql`SELECT position FROM history_progress WHERE days = 0`;

/**
 * Sums changes behind the writes. Each scope has a running total, and for each minute in which it
 * changed, a mark of the total before that minute.
 */
@Injectable()
export class Totals {
  constructor(
    private readonly database: Database,
    chores: Chores,
  ) {
    chores.every(EVERY_MS, 'history totals', (stopping) => inSteps(() => this.step(), stopping));
  }

  /** Returns whether more is left. */
  private async step(): Promise<boolean> {
    const [state] = await this.database.control.read<{ summed: number; head: number | null }>(
      sql`SELECT (${SUMMED}) AS summed, (SELECT MAX(position) FROM history_change) AS head`,
    );
    const [summed, head] = [Number(state?.summed), Number(state?.head)];
    if (head <= summed) return false;
    const cells: Cells = new Map();
    let [reached, count] = [summed, 0];
    while (reached < Math.min(head, summed + STEP.changes) && count < STEP.cells) {
      const end = Math.min(head, reached + CHANGES_PER_READ);
      count += await this.gather(cells, reached, end);
      reached = end;
    }
    return (await this.store(cells, summed, reached)) && reached < head;
  }

  /** Returns how many cells are new. */
  private async gather(cells: Cells, after: number, last: number): Promise<number> {
    const { dialect, writes } = this.database;
    const source = sql`${dialect.indexed('history_change', BY_POSITION)} WHERE position > ${after} AND position <= ${last}`;
    const also = { columns: sql`, info_key, MIN(position) AS position`, by: sql`, info_key` };
    const rows = await writes.read<GroupRow & { info_key: string; position: Integer }>(
      selectSums(dialect, source, 1, also),
    );
    // On SQLite a query never yields.
    await endOfTurn();
    let count = 0;
    for (const row of rows) {
      const [minute, position, sums] = [Number(row.minute), Number(row.position), sumsOfGroup(row)];
      for (const scope of scopesOf(row.info_key)) {
        const minutes = cells.getOrInsertComputed(scope, () => new Map());
        const cell = minutes.get(minute);
        if (!cell) count++;
        minutes.set(minute, {
          ...plus(cell ?? ZERO, sums),
          position: Math.min(position, cell?.position ?? position),
        });
      }
    }
    return count;
  }

  /** Returns false if another instance has taken this step. */
  private store(cells: Cells, summed: number, reached: number): Promise<boolean> {
    const { dialect, writes } = this.database;
    return writes.transaction(async (transaction) => {
      const [[held] = []] = await transaction.run([sql`${SUMMED} ${dialect.skipLocked}`]);
      if ((held as { position: number } | undefined)?.position !== summed) return false;
      for (const scopes of chunksOf([...cells.keys()])) {
        const [rows = []] = await transaction.run([
          sql`SELECT scope, minute, added, removed FROM history_total WHERE scope IN (${scopes})`,
        ]);
        const stored = new Map((rows as TotalRow[]).map((row) => [row.scope, row]));
        await transaction.run(this.statementsFor(scopes, cells, stored));
      }
      await transaction.commit([
        sql`UPDATE history_progress SET position = ${reached} WHERE days = 0`,
      ]);
      return true;
    });
  }

  private statementsFor(scopes: string[], cells: Cells, stored: Map<string, TotalRow>): Sql[] {
    const [marks, totals]: [Sql[], Sql[]] = [[], []];
    const valuesOf = ({ added, removed }: Sums) => [String(added), String(removed)];
    for (const scope of scopes) {
      const row = stored.get(scope);
      let [total, last] = [row ? sumsOf(row) : ZERO, row?.minute ?? -1];
      for (const [minute, cell] of [...(cells.get(scope) ?? [])].sort(([a], [b]) => a - b)) {
        if (minute > last) marks.push(sql`(${[scope, minute, cell.position, ...valuesOf(total)]})`);
        [total, last] = [plus(total, cell), Math.max(last, minute)];
      }
      totals.push(sql`(${[scope, last, ...valuesOf(total)]})`);
    }
    const overwrite = this.database.dialect.orUpdate('minute', 'added', 'removed');
    return [
      ...chunksOf(marks).map((rows) => sql`REPLACE INTO history_mark VALUES ${rows}`),
      sql`INSERT INTO history_total VALUES ${totals} ${overwrite}`,
    ];
  }
}
