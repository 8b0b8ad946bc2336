import { createHash } from 'node:crypto';
import type { QueryRunner } from 'typeorm';
import { StartError, type SqlValue } from '#cache';
import { toQuotedJson } from '../../common/index.js';
import * as schema from '../../database/index.js';
import { COLUMN_NAMES } from '../../num-info/index.js';

export interface Table {
  name: string;
  /** What its rows are to a user, if anything. */
  noun?: string;
  columns: [string, ...string[]];
  /** A unique order of the rows, where the first column gives none. */
  order?: string;
  mustBeEmpty?: true;
}

export const COUNTERS: Table = {
  name: 'num_info',
  noun: 'counters',
  mustBeEmpty: true,
  columns: ['info_key', ...COLUMN_NAMES.filter((name) => name !== 'info_key')],
};

/** A migration that adds a table must add it to one of these two lists. */
export const COPIED: Table[] = [
  COUNTERS,
  {
    name: 'idempotency_record',
    noun: 'idempotency records',
    columns: ['id', 'request', 'outcome', 'expires_at'],
  },
  { name: 'lock_grant', noun: 'locks', columns: ['name', 'holder', 'expires_at'] },
  {
    name: 'prefix_rule',
    noun: 'rules',
    mustBeEmpty: true,
    columns: ['prefix', 'version', 'min', 'max', 'ttl_ms', 'history_days'],
  },
  {
    name: 'api_key',
    noun: 'API keys',
    mustBeEmpty: true,
    columns: ['id', 'hash', 'name', 'scope', 'prefixes', 'created_at'],
  },
  { name: 'prefix_rule_clock', columns: ['id', 'version'] },
  {
    name: 'history_change',
    noun: 'changes',
    mustBeEmpty: true,
    columns: [
      'position',
      'at',
      'op',
      'id',
      'info_key',
      'was',
      'info_num',
      'actor',
      'reason',
      'days',
    ],
  },
  { name: 'history_total', columns: ['scope', 'minute', 'added', 'removed'] },
  {
    name: 'history_mark',
    columns: ['scope', 'minute', 'position', 'added', 'removed'],
    order: 'scope, minute',
  },
  { name: 'history_horizon', columns: ['prefix', 'position', 'at'] },
  { name: 'history_progress', columns: ['days', 'position'] },
  { name: 'import_progress', columns: ['id', 'source', 'last_key', 'is_done'] },
];

/** These number their rows, and never use a number again. */
const NUMBERED = ['num_info', 'history_change'];

/** These describe one database and its instances, so the target keeps its own. */
export const NOT_COPIED = [
  'change_clock',
  'change_log',
  'change_member',
  'change_pending',
  schema.MIGRATIONS_TABLE,
  schema.UNFINISHED_COPY,
];

export type Row = SqlValue[];
type Consumer = (table: Table, rows: Row[]) => Promise<void>;

const BATCH_ROWS = 1000;
const BATCH_CHARS = 250_000;

export const revisionOf = (runner: QueryRunner) =>
  schema.integer(runner, 'SELECT revision FROM change_clock');

/** The database that is copied. It is only ever read. */
export class Source {
  constructor(readonly runner: QueryRunner) {}

  async check(): Promise<void> {
    const { runner } = this;
    if (await schema.mayHideTables(runner)) {
      throw new StartError(
        '--from needs SELECT on the whole database, or tables could be left behind unseen.',
      );
    }
    await schema.refuseUnfinishedCopy(runner);
    if (!(await runner.hasTable('num_info'))) {
      throw new StartError('--from is not a NumInfo database: it has no table num_info.');
    }
    if (await schema.holdsForeignTable(runner)) {
      throw new StartError(
        '--from holds a num_info table that NumInfo did not make. Adopt it with `numinfo migrate` first.',
      );
    }
    if ((await schema.pendingMigrations(runner)).length > 0) {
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
      counts.set(table, await schema.integer(runner, `SELECT COUNT(*) FROM ${table.name}`));
    }
    const nextIds = new Map<string, bigint>();
    for (const table of NUMBERED) nextIds.set(table, await schema.nextId(runner, table));
    return { revision, counts, nextIds };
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
    const own = [...COPIED.map(({ name }) => name), ...NOT_COPIED];
    return (await schema.tableNames(this.runner)).filter((name) => !own.includes(name));
  }

  /** Bounded by size too, since the record of one transaction may hold megabytes. */
  private async *batches({ name, columns, order = columns[0] }: Table): AsyncGenerator<Row[]> {
    const query = `SELECT ${columns.join()} FROM ${name} ORDER BY ${order}`;
    let rows: Row[] = [];
    let chars = 0;
    for await (const row of schema.streamRows<Row>(this.runner, query)) {
      rows.push(row);
      for (const value of row) if (typeof value === 'string') chars += value.length;
      if (rows.length < BATCH_ROWS && chars < BATCH_CHARS) continue;
      yield rows;
      [rows, chars] = [[], 0];
    }
    if (rows.length > 0) yield rows;
  }
}
