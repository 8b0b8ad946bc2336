import { Injectable } from '@nestjs/common';
import { Database, sql, Sql, sumIn, type Demand, type Integer } from '#cache';
import { hasPrefix, PREFIX_INDEX } from '../keys.js';
import { COLUMNS, counterOf, type Counter, type CounterRow } from '../num-info.entity.js';
import type { Position } from './cursor.js';
import type { Run, RunInBoard } from './ranking.js';
import {
  isValueSort,
  type CounterSum,
  type ListDto,
  type RankDto,
  type Sort,
  type ValueSort,
} from './read.dto.js';
import { ScanLanes } from './scan-lanes.js';

const ORDERS: Record<Sort, { by: Sql; after(last: Position): Sql }> = {
  id: { by: sql`id`, after: ({ id }) => sql`id > ${id}` },
  '-id': { by: sql`id DESC`, after: ({ id }) => sql`id < ${id}` },
  info_key: { by: sql`info_key`, after: ({ info_key }) => sql`info_key > ${info_key}` },
  '-info_key': { by: sql`info_key DESC`, after: ({ info_key }) => sql`info_key < ${info_key}` },
  info_num: {
    by: sql`info_num, id`,
    after: ({ id, info_num }) =>
      sql`info_num >= ${info_num} AND (info_num > ${info_num} OR id > ${id})`,
  },
  '-info_num': {
    by: sql`info_num DESC, id`,
    after: ({ id, info_num }) =>
      sql`info_num <= ${info_num} AND (info_num < ${info_num} OR id > ${id})`,
  },
};

/** How a better and a worse value compare, the best of some values, and the order read backwards. */
const DIRECTIONS: Record<ValueSort, Record<'better' | 'worse' | 'best' | 'back', Sql>> = {
  info_num: { better: sql`<`, worse: sql`>`, best: sql`MIN`, back: sql`info_num DESC, id DESC` },
  '-info_num': { better: sql`>`, worse: sql`<`, best: sql`MAX`, back: sql`info_num, id DESC` },
};

type Counts = Record<'ahead' | 'better' | 'total', Integer>;

/**
 * Lists, ranks and sums. Each is one statement, and so one snapshot, and walks the prefix's own
 * range: its cost does not depend on the rest of the table.
 */
@Injectable()
export class PrefixScanner {
  private readonly table: Sql;
  private readonly sum64: Sql;

  constructor(
    private readonly lanes: ScanLanes,
    { dialect }: Database,
  ) {
    this.table = dialect.indexed('num_info', PREFIX_INDEX);
    this.sum64 = dialect.exactSum(sql`info_num`, 'sum');
  }

  /** A page, and one counter more. */
  async list(listing: ListDto, last: Position | undefined, demand: Demand): Promise<Run> {
    const { prefix, sort, limit, offset = 0, ties } = listing;
    const order = ORDERS[sort];
    const after = last ? order.after(last) : sql`1 = 1`;
    const byIdAlone = prefix === '' && (sort === 'id' || sort === '-id');
    // The position comes first: SQLite starts its range at the first bound that it meets.
    const source = byIdAlone
      ? sql`num_info WHERE ${after}`
      : sql`${this.table} WHERE ${after} AND ${hasPrefix(prefix)}`;
    const ids = top(source, order.by, limit + 1, offset);
    const ahead = last && ties ? this.count(prefix, sql`NOT (${after})`) : BigInt(offset);
    const page = sql`SELECT ${COLUMNS}, ${ahead} AS ahead, ${this.better(listing, ids)} AS better
      FROM num_info JOIN (${ids}) page USING (id) ORDER BY ${order.by}`;
    const rows = await (byIdAlone || sort.endsWith('info_key')
      ? this.lanes.page<CounterRow & Counts>(page, demand)
      : this.lanes.scan<CounterRow & Counts>(prefix, page, demand));
    const [row] = rows;
    return { items: rows.map(counterOf), ahead: Number(row?.ahead), better: Number(row?.better) };
  }

  async around(key: string, ranking: RankDto, demand: Demand): Promise<RunInBoard | null> {
    const { prefix, around, sort } = ranking;
    const [{ better, worse, back }, { by }] = [DIRECTIONS[sort], ORDERS[sort]];
    const me = sql`(SELECT id AS my_id, info_num AS my_num FROM num_info WHERE info_key = ${key}) me`;
    const source = sql`${me} CROSS JOIN ${this.table} WHERE ${hasPrefix(prefix)}`;
    const above = sql`(info_num ${better}= my_num AND (info_num ${better} my_num OR id < my_id))`;
    const below = sql`(info_num ${worse}= my_num AND (info_num ${worse} my_num OR id > my_id))`;
    const side = (where: Sql, order: Sql) =>
      sql`UNION ALL SELECT id FROM (${top(sql`${source} AND ${where}`, order, around)}) side`;
    const sides = around === 0 ? sql`` : sql`${side(above, back)} ${side(below, by)}`;
    const ids = sql`SELECT my_id AS id FROM ${me} ${sides}`;

    const rows = await this.lanes.scan<CounterRow & Counts>(
      prefix,
      sql`SELECT ${COLUMNS}, total, ahead, ${this.better(ranking, ids)} AS better
        FROM (SELECT COUNT(*) AS total, COUNT(CASE WHEN ${above} THEN 1 END) AS ahead FROM ${source}) counts
        CROSS JOIN (${ids}) near JOIN num_info USING (id) ORDER BY ${by}`,
      demand,
    );
    const [row] = rows;
    if (!row) return null;
    const ahead = Math.max(0, Number(row.ahead) - around);
    return {
      items: rows.map(counterOf),
      ahead,
      better: Number(row.better),
      total: Number(row.total),
    };
  }

  /** The next rows by key, for a board. Boards ask for one slice at a time, so it needs no lane. */
  async slice(prefix: string, after: string | undefined, rows: number): Promise<Counter[]> {
    const past = after === undefined ? sql`` : sql`info_key > ${after} AND`;
    const found = await this.lanes.query<CounterRow>(
      sql`SELECT ${COLUMNS} FROM ${this.table} WHERE ${past} ${hasPrefix(prefix)}
        ORDER BY info_key LIMIT ${BigInt(rows)}`,
    );
    return found.map(counterOf);
  }

  async sum(prefix: string, demand: Demand): Promise<CounterSum> {
    const [row] = await this.lanes.scan<{ count: Integer }>(
      prefix,
      sql`SELECT ${this.sum64}, COUNT(*) AS count FROM ${this.table} WHERE ${hasPrefix(prefix)}`,
      demand,
    );
    return { sum: sumIn(row, 'sum'), count: Number(row?.count) };
  }

  /** For shared ranks: how many have a better value than all of these ids. */
  private better({ prefix, sort, ties }: ListDto | RankDto, ids: Sql): Sql {
    if (ties !== 'shared' || !isValueSort(sort)) return sql`0`;
    const { better, best } = DIRECTIONS[sort];
    const first = sql`SELECT ${best}(info_num) FROM num_info JOIN (${ids}) shown USING (id)`;
    return this.count(prefix, sql`info_num ${better} (${first})`);
  }

  private count(prefix: string, where: Sql): Sql {
    return sql`(SELECT COUNT(*) FROM ${this.table} WHERE ${hasPrefix(prefix)} AND ${where})`;
  }
}

/** Sorts ids alone, so that names are fetched only for the rows that are kept. */
const top = (source: Sql, by: Sql, limit: number, offset = 0) =>
  sql`SELECT id FROM ${source} ORDER BY ${by} LIMIT ${BigInt(limit)} OFFSET ${BigInt(offset)}`;
