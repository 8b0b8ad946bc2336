import { sql, sumIn, type Dialect, type Integer, type Sql } from '#cache';

export const MINUTE_MS = 60_000;

export interface Sums {
  added: bigint;
  removed: bigint;
}

/** As the tables of totals hold them. */
export type StoredSums = Record<keyof Sums, string>;

export const ZERO: Sums = { added: 0n, removed: 0n };

export const sumsOf = ({ added, removed }: StoredSums): Sums => ({
  added: BigInt(added),
  removed: BigInt(removed),
});

export const plus = (a: Sums, b: Sums): Sums => ({
  added: a.added + b.added,
  removed: a.removed + b.removed,
});

export const minus = (a: Sums, b: Sums): Sums => ({
  added: a.added - b.added,
  removed: a.removed - b.removed,
});

/** What `selectSums` gives. */
export interface GroupRow {
  minute: Integer;
}

/**
 * Sums changes by the minute at which their span of so many `minutes` starts. The values before and
 * after are summed apart, since one's difference may pass 64 bits.
 */
export function selectSums(
  dialect: Dialect,
  source: Sql,
  minutes: number,
  also = { columns: sql``, by: sql`` },
): Sql {
  const value = sql`COALESCE(info_num, 0)`;
  return sql`SELECT ${dialect.quotient(sql`at`, minutes * MINUTE_MS)} * ${BigInt(minutes)} AS minute,
      ${value} > was AS rises, ${dialect.exactSum(value, 'is')}, ${dialect.exactSum(sql`was`, 'was')} ${also.columns}
    FROM ${source} GROUP BY minute, rises ${also.by}`;
}

export function sumsOfGroup(row: GroupRow): Sums {
  const change = sumIn(row, 'is') - sumIn(row, 'was');
  return change > 0n ? { added: change, removed: 0n } : { added: 0n, removed: -change };
}
