import { Injectable } from '@nestjs/common';
import {
  Database,
  sql,
  Sql,
  stateOfRows,
  type Integer,
  type RowStates,
  type Transaction,
} from '#cache';
import { fitsInt64 } from '../../common/index.js';
import { chunksOf } from '../chunks.js';
import { hasPrefix, type Target } from '../keys.js';
import {
  COLUMN_NAMES,
  COLUMNS,
  areEqualButForValue,
  valuesOf,
  type Counter,
} from '../num-info.entity.js';
import type { CounterChange } from '../num-info.events.js';
import type { DeleteByPrefix } from './commands.js';
import { blank } from './decide.js';
import type { Move } from './workspace.js';

const ROW = `(${COLUMN_NAMES.map(() => '?').join()})`;
const INSERTED = COLUMN_NAMES.filter((name) => name !== 'id');

/** One UPDATE for rows that gain the same amount costs a third less for each, but is a statement more. */
const LEAST_SHARING = 12;

/** The SQL of a batch. It is written out because each round trip must carry many statements. */
@Injectable()
export class CounterTable {
  private readonly byKey: Sql;
  private readonly byId: Sql;
  private readonly overwrite: Sql;

  constructor(private readonly database: Database) {
    const { dialect } = database;
    this.byKey = dialect.indexed('num_info', { mysql: 'PRIMARY' });
    this.byId = dialect.indexed('num_info', { mysql: 'num_info_id' });
    this.overwrite = dialect.orUpdate(...INSERTED.filter((name) => name !== 'info_key'));
  }

  /** Rows are locked in index order, so two instances that write by key cannot deadlock. */
  lock(targets: ReadonlySet<Target>): Sql[] {
    const { forUpdate } = this.database.dialect;
    return this.select(COLUMNS, [...targets]).map((select) => sql`${select} ${forUpdate}`);
  }

  probe(targets: Target[]): Promise<RowStates> {
    return stateOfRows(this.database, this.select(sql`id, info_key`, targets));
  }

  /** One row more than the limit, which tells whether any remain. */
  lockPrefix({ prefix, limit }: DeleteByPrefix): Sql {
    return sql`SELECT ${COLUMNS} FROM ${this.byKey} WHERE ${hasPrefix(prefix)}
      ORDER BY info_key LIMIT ${BigInt(limit + 1)} ${this.database.dialect.forUpdate}`;
  }

  /** Carries out the moves, and gives new rows their ids. */
  async move(transaction: Transaction, moves: Move[]): Promise<void> {
    const statements: Sql[] = [];
    const inserts = new Map<number, Insert[]>();
    for (const run of runsOf(moves)) {
      statements.push(...statementsOf(run));
      if (run[0].kind === 'insert') inserts.set(statements.length - 1, run as Insert[]);
    }
    const results = await transaction.run(statements);
    for (const [index, run] of inserts) {
      const inserted = results[index] as { id: Integer; info_key: string }[];
      const ids = new Map(inserted.map(({ id, info_key }) => [info_key, Number(id)]));
      for (const { key, row } of run) {
        for (const draft of row.drafts) Object.assign(draft, { id: ids.get(key) });
      }
    }
  }

  /** Writes the last state of the rows that were there before; new rows are inserted with it. */
  update(changes: readonly CounterChange[]): Sql[] {
    const byAmount = Map.groupBy(
      changes.filter(({ before, after }) => before && after),
      ({ before, after }) => amountAdded(before as Counter, after as Counter),
    );
    const statements: Sql[] = [];
    const rows: Sql[] = [];
    for (const [amount, alike] of byAmount) {
      const counters = alike.map(({ after }) => after as Counter);
      if (amount === undefined || alike.length < LEAST_SHARING) {
        for (const counter of counters) rows.push(new Sql(ROW, valuesOf(counter)));
      } else {
        const keys = counters.map(({ info_key }) => info_key);
        statements.push(
          sql`UPDATE ${this.byKey} SET info_num = info_num + ${amount} WHERE info_key IN (${keys})`,
        );
      }
    }
    for (const chunk of chunksOf(rows)) {
      statements.push(sql`INSERT INTO num_info (${COLUMNS}) VALUES ${chunk} ${this.overwrite}`);
    }
    return statements;
  }

  private select(columns: Sql, targets: Target[]): Sql[] {
    const keys = targets.filter((target) => typeof target === 'string');
    const ids = targets.filter((target) => typeof target === 'number');
    return [
      keys.length > 0 && sql`SELECT ${columns} FROM ${this.byKey} WHERE info_key IN (${keys})`,
      ids.length > 0 && sql`SELECT ${columns} FROM ${this.byId} WHERE id IN (${ids})`,
    ].filter((statement) => statement !== false);
  }
}

/** By how much a counter has changed, if that is all, and SQL can add it. */
function amountAdded(before: Counter, after: Counter): bigint | undefined {
  const amount = after.info_num - before.info_num;
  return areEqualButForValue(before, after) && fitsInt64(amount) ? amount : undefined;
}

type Insert = Extract<Move, { kind: 'insert' }>;
type Run = [Move, ...Move[]];

/** Neighbouring inserts, or deletes, share a statement. */
function runsOf(moves: Move[]): Run[] {
  const runs: Run[] = [];
  for (const move of moves) {
    const run = runs.at(-1);
    if (run?.[0].kind === move.kind && move.kind !== 'rename') run.push(move);
    else runs.push([move]);
  }
  return runs.flatMap((run) => chunksOf(run) as Run[]);
}

function statementsOf(run: Run): Sql[] {
  const [first] = run;
  const keys = run.map((move) => move.key);
  if (first.kind === 'rename') {
    return [sql`UPDATE num_info SET info_key = ${first.to} WHERE info_key = ${first.key}`];
  }
  if (first.kind === 'delete') return [sql`DELETE FROM num_info WHERE info_key IN (${keys})`];
  const rows = (run as Insert[]).map(
    ({ key, row }) => sql`(${valuesOf({ ...(row.after ?? blank(key)), info_key: key }, INSERTED)})`,
  );
  return [
    sql`INSERT INTO num_info (${new Sql(INSERTED.join())}) VALUES ${rows}`,
    sql`SELECT id, info_key FROM num_info WHERE info_key IN (${keys})`,
  ];
}
