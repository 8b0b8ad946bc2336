import { createHash } from 'node:crypto';
import type { QueryRunner } from 'typeorm';
import { toQuotedJson } from '../../common/index.js';
import { StartError } from '../../config/index.js';
import { holdsForeignTable, refuseUnfinishedCopy, type SqlValue } from '../../database/index.js';
import {
  column,
  errnoOf,
  integer,
  isMysql,
  nextId,
  pendingMigrations,
  streamRows,
} from '../sql.js';
import { COPIED, NOT_COPIED, type Table } from './tables.js';

export type Row = SqlValue[];
type Consumer = (table: Table, rows: Row[]) => Promise<void>;

const ER_TABLEACCESS_DENIED = 1142;
const BATCH_ROWS = 1000;
const BATCH_CHARS = 250_000;

export const revisionOf = (runner: QueryRunner) =>
  integer(runner, 'SELECT revision FROM change_clock');

/** Tells databases apart, however their URLs are spelled. */
export async function identityOf(runner: QueryRunner): Promise<string> {
  const [deployment = ''] = await column(runner, 'SELECT deployment FROM change_clock');
  return deployment + (isMysql(runner) ? (await column(runner, 'SELECT DATABASE()')).join() : '');
}

/** The database that is copied. It is only ever read. */
export class Source {
  constructor(readonly runner: QueryRunner) {}

  async check(): Promise<void> {
    const { runner } = this;
    if (isMysql(runner)) await this.refuseHiddenTables();
    await refuseUnfinishedCopy(runner);
    if (!(await runner.hasTable('num_info'))) {
      throw new StartError('--from is not a NumInfo database: it has no table num_info.');
    }
    if (await holdsForeignTable(runner)) {
      throw new StartError(
        '--from holds a num_info table that NumInfo did not make. Adopt it with `numinfo migrate` first.',
      );
    }
    if ((await pendingMigrations(runner)).length > 0) {
      throw new StartError('--from has an older schema. Run `numinfo migrate` on it first.');
    }
  }

  /** From here on, all that is read is as of one moment. */
  async snapshot() {
    const { runner } = this;
    if (runner.isTransactionActive) await runner.rollbackTransaction();
    await runner.startTransaction();
    const revision = await revisionOf(runner);
    const counts = new Map<Table, number>();
    for (const table of COPIED) {
      counts.set(table, await integer(runner, `SELECT COUNT(*) FROM ${table.name}`));
    }
    return { revision, counts, nextId: await nextId(runner) };
  }

  /** Reads every row, and returns a digest of them and the revision. */
  async scan(consume?: Consumer): Promise<string> {
    const hash = createHash('sha256').update(String(await revisionOf(this.runner)));
    for (const table of COPIED) {
      for await (const rows of this.batches(table)) {
        hash.update(toQuotedJson(rows));
        await consume?.(table, rows);
      }
    }
    return hash.digest('hex');
  }

  /** The tables that NumInfo itself did not make. */
  async otherTables(): Promise<string[]> {
    const listing = isMysql(this.runner)
      ? 'SHOW TABLES'
      : `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'`;
    const own = [...COPIED.map(({ name }) => name), ...NOT_COPIED];
    return (await column(this.runner, listing)).filter((name) => !own.includes(name));
  }

  /** Only a user who may read every table is told that one does not exist. */
  private async refuseHiddenTables(): Promise<void> {
    const errno = await this.runner
      .query('SELECT 1 FROM numinfo_no_such_table')
      .then(() => 0, errnoOf);
    if (errno !== ER_TABLEACCESS_DENIED) return;
    throw new StartError(
      '--from needs SELECT on the whole database, or tables could be left behind unseen.',
    );
  }

  /** Bounded by size too, since the record of one transaction may hold megabytes. */
  private async *batches({ name, columns }: Table): AsyncGenerator<Row[]> {
    const query = `SELECT ${columns.join()} FROM ${name} ORDER BY ${columns[0]}`;
    let rows: Row[] = [];
    let chars = 0;
    for await (const row of streamRows<Row>(this.runner, query)) {
      rows.push(row);
      for (const value of row) if (typeof value === 'string') chars += value.length;
      if (rows.length < BATCH_ROWS && chars < BATCH_CHARS) continue;
      yield rows;
      [rows, chars] = [[], 0];
    }
    if (rows.length > 0) yield rows;
  }
}
