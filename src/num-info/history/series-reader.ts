import { Injectable } from '@nestjs/common';
import { Database, sql, Sql, type Demand, type Integer } from '#cache';
import { ScanLanes } from '../read/scan-lanes.js';
import { bucketsOf, ZONE_MINUTES, textOf, type Period } from './buckets.js';
import { BY_KEY, BY_POSITION, NEAR } from './history-reader.js';
import type { Series } from './history.dto.js';
import { pruned, selectHorizon, type Horizon } from './horizon.js';
import { nextTime } from './recording.js';
import type { Subject } from './subject.js';
import {
  MINUTE_MS,
  minus,
  plus,
  selectSums,
  sumsOf,
  sumsOfGroup,
  ZERO,
  type GroupRow,
  type StoredSums,
  type Sums,
} from './sums.js';

/** SQLite takes 500 terms in a union. */
const LOOKUPS_PER_STATEMENT = 400;

type State = Record<'now' | 'summed' | 'head', Integer> & Record<keyof Sums, string | null>;
type Mark = Record<'minute' | 'position', Integer> & StoredSums;

const minuteOf = (ms: number) => Math.floor(ms / MINUTE_MS);

/**
 * A bucket is the difference of two running totals, each found by one lookup, plus the few changes
 * that `Totals` has not summed yet.
 */
@Injectable()
export class SeriesReader {
  constructor(
    private readonly lanes: ScanLanes,
    private readonly database: Database,
  ) {}

  /** Also gives how long it is until a period with no end gains a bucket. */
  async read(subject: Subject, period: Period, demand: Demand) {
    const state = await this.stateOf(subject, demand);
    const [now, from] = [Number(state.now), period.from.epochMilliseconds];
    const end = period.to?.epochMilliseconds ?? now + 1;
    const starts = from < end ? bucketsOf(period, end) : [];
    const next = starts.at(-1)?.epochMilliseconds ?? from;
    const inner = starts.slice(1, -1).map((start) => start.epochMilliseconds);
    const bounds = [from, ...inner, period.to ? end : next];

    const summed = subject.scope ? Number(state.summed) : 0;
    const totals = await this.totalsAt(subject, bounds, state, demand);
    const sums = totals.slice(1).map((total, index) => minus(total, totals[index] as Sums));
    const unsummed = sql`position > ${summed} AND position <= ${Number(state.head)}
      AND at >= ${from} AND at < ${bounds.at(-1) as number}`;
    const minutes = period.step === 'minute' ? 1 : ZONE_MINUTES;
    const rows = await this.sum(subject, unsummed, minutes, Number(state.head) - summed, demand);
    let index = 0;
    for (const row of rows.sort((a, b) => Number(a.minute) - Number(b.minute))) {
      while ((inner[index] ?? Infinity) <= Number(row.minute) * MINUTE_MS) index++;
      sums[index] = plus(sums[index] as Sums, sumsOfGroup(row));
    }

    const [horizon] = await this.lanes.page<Horizon>(selectHorizon(subject), demand);
    const keptFrom = Number(horizon?.at) && (minuteOf(Number(horizon?.at)) + 1) * MINUTE_MS;
    if (keptFrom > 0 && from < keptFrom)
      throw pruned('This series would lack pruned changes', keptFrom);
    const items = starts
      .slice(0, -1)
      .map((start, at) => ({ at: textOf(start), ...(sums[at] as Sums) }));
    return { series: { items } satisfies Series, lastsMs: period.to ? undefined : next - now };
  }

  /** One statement, so the total is that of the changes up to `summed`. */
  private async stateOf({ scope = '' }: Subject, demand: Demand): Promise<State> {
    const [state] = await this.lanes.page<State>(
      sql`SELECT (${nextTime(this.database.dialect)}) AS now, position AS summed, added, removed,
          (SELECT COALESCE(MAX(position), 0) FROM history_change) AS head
        FROM history_progress LEFT JOIN history_total ON scope = ${scope} WHERE days = 0`,
      demand,
    );
    return state as State;
  }

  /** For each time, the total of the summed changes before it. */
  private async totalsAt(subject: Subject, times: number[], state: State, demand: Demand) {
    if (state.added === null) return times.map(() => ZERO);
    const summed = Number(state.summed);
    const marks = await this.marksFor(subject, times.map(minuteOf), demand);
    const totals: Sums[] = [];
    let index = 0;
    for (const time of times) {
      while (Number(marks[index]?.minute) < minuteOf(time)) index++;
      const mark = Number(marks[index]?.position) <= summed ? marks[index] : undefined;
      let total = sumsOf(mark ?? (state as StoredSums));
      if (mark && Number(mark.minute) * MINUTE_MS < time) {
        const rows = await this.partOfMinute(subject, mark, time, summed, demand);
        total = rows.map(sumsOfGroup).reduce(plus, total);
      }
      totals.push(total);
    }
    return totals;
  }

  /** In order, and among them the first mark from each of these minutes on. */
  private async marksFor({ scope = '' }: Subject, minutes: number[], demand: Demand) {
    const from = (minute: number, limit: number) =>
      sql`SELECT minute, position, added, removed FROM history_mark
        WHERE scope = ${scope} AND minute >= ${minute} ORDER BY minute LIMIT ${BigInt(limit)}`;
    const marks = await this.lanes.page<Mark>(from(minutes[0] ?? 0, minutes.length), demand);
    if (marks.length < minutes.length) return marks;
    const later = minutes.filter((minute) => minute > Number(marks.at(-1)?.minute));
    while (later.length > 0) {
      const lookups = later
        .splice(0, LOOKUPS_PER_STATEMENT)
        .map((minute) => sql`SELECT * FROM (${from(minute, 1)}) mark`);
      const union = new Sql(
        lookups.map(({ text }) => text).join(' UNION ALL '),
        lookups.flatMap(({ values }) => values),
      );
      marks.push(...(await this.lanes.page<Mark>(union, demand)));
    }
    return marks.sort((a, b) => Number(a.minute) - Number(b.minute));
  }

  /** The summed changes of a mark's minute that came before the time. */
  private async partOfMinute(
    subject: Subject,
    mark: Mark,
    time: number,
    summed: number,
    demand: Demand,
  ) {
    const first = Number(mark.position);
    const [next] = await this.lanes.longScan<{ position: Integer }>(
      sql`SELECT position FROM ${this.tableFor(subject)} WHERE ${subject.isKey ? subject.where : sql`1 = 1`}
        AND position >= ${first} AND at >= ${time} ORDER BY position LIMIT 1`,
      demand,
    );
    const last = Math.min(summed, Number(next?.position ?? Infinity) - 1);
    const span = sql`position BETWEEN ${first} AND ${last}`;
    return this.sum(subject, span, 1, last - first + 1, demand);
  }

  /** `size` is how many changes of all keys the condition may span. */
  private sum(subject: Subject, where: Sql, minutes: number, size: number, demand: Demand) {
    if (size <= 0) return Promise.resolve([]);
    const source = sql`${this.tableFor(subject)} WHERE ${subject.where} AND ${where}`;
    const statement = selectSums(this.database.dialect, source, minutes);
    return size <= NEAR
      ? this.lanes.page<GroupRow>(statement, demand)
      : this.lanes.longScan<GroupRow>(statement, demand);
  }

  /** A prefix that has totals is read only in short runs of positions. */
  private tableFor({ isKey, scope }: Subject): Sql {
    return this.database.dialect.indexed('history_change', scope && !isKey ? BY_POSITION : BY_KEY);
  }
}
