import { isDeepStrictEqual } from 'node:util';

interface Change {
  at: string;
  op?: string;
  info_key: string;
  by: number;
  info_num: number | null;
}

type Bucket = { at: string; added: number; removed: number };

/** What history, series and a feed said, beside the table. */
export interface Books {
  /** The whole history after the run, oldest first. */
  changes: Change[];
  /** By minute. */
  series: { key?: string; prefix?: string; items: Bucket[] }[];
  stored: Record<string, number>;
  /** What a reader of the feed got during the run. */
  fed: Change[];
  feedErrors: string[];
  /** Each sum of stock, holds and sales that was read, and what it must be. */
  sums: number[];
  units: number;
}

/** Each counter's history replays, step by step, to the value in the table. */
function checkReplay({ changes, stored }: Books): string[] {
  const values: Record<string, number | null> = {};
  const violations = changes.flatMap(({ at, info_key, by, info_num }) => {
    const was = values[info_key] ?? 0;
    values[info_key] = info_num;
    return was + by === (info_num ?? 0)
      ? []
      : `at ${at} ${info_key} went from ${was} by ${by} to ${info_num}`;
  });
  for (const key of Object.keys({ ...values, ...stored })) {
    const [replayed = null, held = null] = [values[key], stored[key]];
    if (replayed !== held) violations.push(`${key} replays to ${replayed}, and ${held} is stored`);
  }
  return violations;
}

/** Each series has, minute by minute, the sums of the history. */
function checkSeries({ changes, series }: Books): string[] {
  const byKey = Map.groupBy(changes, ({ info_key }) => info_key);
  return series.flatMap(({ key, prefix, items }) => {
    const own = key ? byKey.get(key) : changes.filter((each) => each.info_key.startsWith(prefix));
    const due = new Map<string, Bucket>();
    for (const { at, by } of own.filter((each) => each.by !== 0)) {
      const minute = `${at.slice(0, 16)}:00.000Z`;
      const bucket = due.getOrInsert(minute, { at: minute, added: 0, removed: 0 });
      bucket[by > 0 ? 'added' : 'removed'] += Math.abs(by);
    }
    const shown = items.filter(({ added, removed }) => added + removed > 0);
    const isSame = JSON.stringify(shown) === JSON.stringify([...due.values()]);
    return isSame ? [] : `the series of ${key ?? prefix} is not the sum of its history`;
  });
}

/** The feed gave every change once, and in order. */
function checkFeed({ changes, fed, feedErrors }: Books): string[] {
  const longer = fed.length > changes.length ? fed : changes;
  const index = longer.findIndex((_, at) => !isDeepStrictEqual(fed[at], changes[at]));
  if (index === -1) return feedErrors;
  const [got, due] = [fed[index], changes[index]].map((each) => JSON.stringify(each));
  return [...feedErrors, `change ${index} was fed as ${got}, and is ${due}`];
}

/** Stock, holds and sales always add up to the same. */
function checkUnits({ sums, units, stored }: Books): string[] {
  const left = Object.entries(stored).filter(([key]) => key.startsWith('sale:'));
  return [...sums, left.reduce((sum, [, value]) => sum + value, 0)]
    .filter((sum) => sum !== units)
    .map((sum) => `a sale of ${units} units had ${sum}`);
}

export const checkBooks = (books: Books) => ({
  replay: checkReplay(books),
  series: checkSeries(books),
  feed: checkFeed(books),
  units: checkUnits(books),
});
