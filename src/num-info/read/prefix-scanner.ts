import { Injectable } from '@nestjs/common';
import { Database, sql, Sql, type Demand, type Integer } from '#cache';
import { hasPrefix, PREFIX_INDEX } from '../keys.js';
import { COLUMNS, counterOf, type Counter, type CounterRow } from '../num-info.entity.js';
import { encodeCursor, type Position } from './cursor.js';
import type { CounterPage, CounterRank, CounterSum, ListDto, RankDto, Sort } from './read.dto.js';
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
    this.sum64 = dialect.exactSum(sql`info_num`);
  }

  async list(listing: ListDto, last: Position | undefined, demand: Demand): Promise<CounterPage> {
    const { prefix, sort, limit } = listing;
    const order = ORDERS[sort];
    const after = last ? order.after(last) : sql`1 = 1`;
    const byIdAlone = prefix === '' && (sort === 'id' || sort === '-id');
    // The position comes first: SQLite starts its range at the first bound that it meets.
    const source = byIdAlone
      ? sql`num_info WHERE ${after}`
      : sql`${this.table} WHERE ${after} AND ${hasPrefix(prefix)}`;
    const page = sql`SELECT ${COLUMNS} FROM num_info JOIN (${top(source, order.by, limit + 1)}) page USING (id)
      ORDER BY ${order.by}`;
    const rows = await (byIdAlone || sort.endsWith('info_key')
      ? this.lanes.page<CounterRow>(page, demand)
      : this.lanes.scan<CounterRow>(prefix, page, demand));
    const items = rows.slice(0, limit).map(counterOf);
    const end = rows.length > limit && items.at(-1);
    return { items, next_cursor: end ? encodeCursor(listing, end) : null };
  }

  async rank(
    key: string,
    { prefix, around }: RankDto,
    demand: Demand,
  ): Promise<CounterRank | null> {
    const me = sql`(SELECT id AS my_id, info_num AS my_num FROM num_info WHERE info_key = ${key}) me`;
    const source = sql`${me} CROSS JOIN ${this.table} WHERE ${hasPrefix(prefix)}`;
    const above = sql`(info_num >= my_num AND (info_num > my_num OR id < my_id))`;
    const below = sql`(info_num <= my_num AND (info_num < my_num OR id > my_id))`;
    const side = (where: Sql, by: Sql) =>
      sql`UNION ALL SELECT id FROM (${top(sql`${source} AND ${where}`, by, around)}) side`;
    const sides =
      around === 0
        ? sql``
        : sql`${side(above, sql`info_num, id DESC`)} ${side(below, sql`info_num DESC, id`)}`;

    const rows = await this.lanes.scan<CounterRow & Record<'total' | 'ahead', Integer>>(
      prefix,
      sql`SELECT ${COLUMNS}, total, ahead
        FROM (SELECT COUNT(*) AS total, COUNT(CASE WHEN ${above} THEN 1 END) AS ahead FROM ${source}) counts
        CROSS JOIN (SELECT my_id AS id FROM ${me} ${sides}) near JOIN num_info USING (id)
        ORDER BY info_num DESC, id`,
      demand,
    );
    const [row] = rows;
    if (!row) return null;
    const items: Counter[] = rows.map(counterOf);
    return { rank: Number(row.ahead) + 1, total: Number(row.total), items };
  }

  async sum(prefix: string, demand: Demand): Promise<CounterSum> {
    const [row] = await this.lanes.scan<Record<'high' | 'low' | 'count', Integer | null>>(
      prefix,
      sql`SELECT ${this.sum64}, COUNT(*) AS count FROM ${this.table} WHERE ${hasPrefix(prefix)}`,
      demand,
    );
    const sum = (BigInt(row?.high ?? 0) << 32n) + BigInt(row?.low ?? 0);
    return { sum, count: Number(row?.count) };
  }
}

/** Sorts ids alone, so that names are fetched only for the rows that are kept. */
const top = (source: Sql, by: Sql, limit: number) =>
  sql`SELECT id FROM ${source} ORDER BY ${by} LIMIT ${BigInt(limit)}`;
