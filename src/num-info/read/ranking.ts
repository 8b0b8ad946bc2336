import type { Counter } from '../num-info.entity.js';
import { encodeCursor } from './cursor.js';
import type { CounterPage, CounterRank, ListDto, RankDto } from './read.dto.js';

/** Counters that follow each other in some order. A board and a scan both give these. */
export interface Run {
  items: Counter[];
  /** How many come before the first. It is needed only for ranks. */
  ahead: number;
  /** How many of those have another value. It is needed only for shared ranks. */
  better: number;
}

export interface RunInBoard extends Run {
  total: number;
}

/** Takes a run of one counter more than the page, if there is one. */
export function pageOf(listing: ListDto, run: Run): CounterPage {
  const items = (listing.ties ? ranked(run, listing.ties) : run.items).slice(0, listing.limit);
  const end = run.items.length > listing.limit && items.at(-1);
  return { items, next_cursor: end ? encodeCursor(listing, end) : null };
}

export function rankOf(key: string, { ties }: RankDto, run: RunInBoard | null): CounterRank | null {
  if (!run) return null;
  const index = run.items.findIndex((counter) => counter.info_key === key);
  const items = ties && ranked(run, ties);
  const rank = items?.[index]?.rank ?? run.ahead + index + 1;
  return { rank, total: run.total, items: items ?? run.items };
}

function ranked({ items, ahead, better }: Run, ties: NonNullable<RankDto['ties']>) {
  let rank = better + 1;
  return items.map((counter, index) => {
    const isTied = ties === 'shared' && counter.info_num === (items[index - 1] ?? counter).info_num;
    if (!isTied) rank = ahead + index + 1;
    return { ...counter, rank };
  });
}
