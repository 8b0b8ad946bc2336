import { sql, Sql, tag, type Dialect } from '#cache';
import { chunksOf } from '../chunks.js';
import type { Counter } from '../num-info.entity.js';
import type { CounterChange } from '../num-info.events.js';
import type { HistoryOp } from './history.dto.js';

/** Named where history changes and the tags of counters do not say so. */
export const HISTORY = tag('num_info:history');

export interface Cause {
  op: HistoryOp;
  actor?: string;
  reason?: string;
}

/** One change under one key, which its rule keeps for so many days. */
export interface Recorded extends CounterChange {
  cause: Cause;
  days: number;
}

export const keyOfChange = ({ before, after }: CounterChange) =>
  ((before ?? after) as Counter).info_key;

const LAST_TIME = sql`SELECT at FROM history_change WHERE position = (SELECT MAX(position) FROM history_change)`;

/** The database's time, but never before the last change, so that times rise with positions. */
export const nextTime = ({ nowMs }: Dialect) => sql`SELECT MAX(at) FROM (SELECT ${nowMs} AS at
  UNION ALL ${LAST_TIME}) times`;

const INTO = sql`history_change (at, op, id, info_key, was, info_num, actor, reason, days)`;
const ROW = '?,?,?,?,?,?,?,?';

/** Run these under the clock's lock, which puts positions in the order of the commits. */
export function record(changes: readonly Recorded[], dialect: Dialect): Sql[] {
  if (changes.length === 0) return [];
  const rows = changes.map(({ before, after, cause, days }) => {
    const { id, info_key } = (before ?? after) as Counter;
    const [was, is] = [before?.info_num ?? 0n, after?.info_num ?? null];
    return new Sql(ROW, [
      cause.op,
      id,
      info_key,
      was,
      is,
      cause.actor ?? null,
      cause.reason ?? null,
      days,
    ]);
  });
  // All changes of a commit have one time.
  return chunksOf(rows).flatMap((chunk, index) =>
    dialect.insertAfter(INTO, index === 0 ? nextTime(dialect) : LAST_TIME, chunk),
  );
}
