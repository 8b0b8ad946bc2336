import { Injectable } from '@nestjs/common';
import { Database, Problem, sql, Sql, type Demand, type Integer } from '#cache';
import { timeOf } from '../num-info.entity.js';
import { ScanLanes } from '../read/scan-lanes.js';
import { encodePlace, type Place } from './history-cursor.js';
import type { HistoryDto, HistoryItem, HistoryPage } from './history.dto.js';
import { pruned, selectHorizon, type Horizon } from './horizon.js';
import { nextTime } from './recording.js';
import type { Subject } from './subject.js';

export const BY_KEY = { mysql: 'history_change_key', sqlite: 'history_change_key' };
export const BY_POSITION = { mysql: 'PRIMARY', sqlite: false } as const;

/** How many changes of all keys a page looks through: at first, and at most. */
export const NEAR = 20_000;
const FAR = 1_000_000;
/** A prefix with fewer changes than this is read by key, and sorted. */
const FEW = 200_000n;

type ChangeRow = Omit<HistoryItem, 'at' | 'id' | 'by' | 'info_num'> &
  Record<'position' | 'at' | 'id' | 'was', Integer> & { info_num: Integer | null };

/** The pages for which only a part of what is left was searched. */
export const CUT_SHORT = new WeakSet<HistoryPage>();

/** The positions above `low`, up to and with `high`. */
interface Span {
  low: number;
  high: number;
}

/** Pages of changes. Those up to the head never change, so no snapshot is needed. */
@Injectable()
export class HistoryReader {
  constructor(
    private readonly lanes: ScanLanes,
    private readonly database: Database,
  ) {}

  async page(
    subject: Subject,
    listing: HistoryDto,
    from: Place | 'now' | undefined,
    demand: Demand,
  ): Promise<HistoryPage> {
    const { sort, limit, wait_ms } = listing;
    const given = from === 'now' ? undefined : from;
    const { first, head, now } = await this.ends(given, demand);
    const start = from === 'now' ? head : given?.position;
    const span =
      sort === 'at'
        ? { low: Math.max(start ?? 0, first - 1), high: head }
        : { low: first - 1, high: start ?? head };
    const { rows, rest } = await this.find(subject, listing, span, demand);
    if (given && sort === 'at') await this.checkKept(subject, given, demand);

    const isFeed = wait_ms !== undefined;
    const last = rows[limit] && Number(rows[limit - 1]?.position);
    const position = last ? last - (sort === 'at' ? 0 : 1) : (rest ?? (isFeed ? head : undefined));
    const page = {
      items: rows.slice(0, limit).map(itemOf),
      next_cursor: position === undefined ? null : encodePlace(listing, { position, at: now }),
    };
    if (rest !== undefined) CUT_SHORT.add(page);
    return page;
  }

  private async ends(given: Place | undefined, demand: Demand) {
    const [row] = await this.lanes.page<
      Record<'first' | 'last' | 'summed' | 'now' | 'at', Integer | null>
    >(
      sql`SELECT (SELECT MIN(position) FROM history_change) AS first,
        (SELECT MAX(position) FROM history_change) AS last,
        (SELECT position FROM history_progress WHERE days = 0) AS summed,
        (${nextTime(this.database.dialect)}) AS now,
        (SELECT at FROM history_change WHERE position <= ${given?.position ?? 0} ORDER BY position DESC LIMIT 1) AS at`,
      demand,
    );
    // The last change may have been pruned, but only after it was summed.
    const head = Math.max(Number(row?.last), Number(row?.summed));
    if (given && (given.position > head || Number(row?.at) > given.at)) {
      throw new Problem(
        'pruned',
        'The cursor is from before the database was restored. Start anew.',
      );
    }
    return { first: Number(row?.first ?? head + 1), head, now: Number(row?.now) };
  }

  /** A page and one change more. `rest` is where to go on, if only a part of the span was searched. */
  private async find(subject: Subject, { sort, limit }: HistoryDto, span: Span, demand: Demand) {
    const { lanes, database } = this;
    const order = new Sql(sort === 'at' ? 'position' : 'position DESC');
    const select = (index: typeof BY_KEY | typeof BY_POSITION, { low, high }: Span) =>
      sql`SELECT position, at, op, id, info_key, was, info_num, actor, reason FROM history_change JOIN (
          SELECT position FROM ${database.dialect.indexed('history_change', index)}
          WHERE ${subject.where} AND position > ${low} AND position <= ${high}
          ORDER BY ${order} LIMIT ${BigInt(limit + 1)}
        ) page USING (position) ORDER BY ${order}`;
    const within = (size: number) => {
      const { low, high } = span;
      if (high - low <= size) return { part: span };
      const rest = sort === 'at' ? low + size : high - size;
      return { rest, part: sort === 'at' ? { low, high: rest } : { low: rest, high } };
    };
    if (subject.isKey) return { rows: await lanes.page<ChangeRow>(select(BY_KEY, span), demand) };

    const near = within(NEAR);
    const rows = await lanes.page<ChangeRow>(select(BY_POSITION, near.part), demand);
    if (rows.length > limit || near.rest === undefined) return { rows };
    const { part, rest } = (await this.hasFew(subject, demand)) ? { part: undefined } : within(FAR);
    const statement = part ? select(BY_POSITION, part) : select(BY_KEY, span);
    return { rows: await lanes.longScan<ChangeRow>(statement, demand), rest };
  }

  private async hasFew({ where }: Subject, demand: Demand): Promise<boolean> {
    const table = this.database.dialect.indexed('history_change', BY_KEY);
    const beyond = sql`SELECT 1 FROM ${table} WHERE ${where} LIMIT 1 OFFSET ${FEW}`;
    return (await this.lanes.longScan(beyond, demand)).length === 0;
  }

  private async checkKept(subject: Subject, given: Place, demand: Demand) {
    const [horizon] = await this.lanes.page<Horizon>(selectHorizon(subject), demand);
    if (given.position < Number(horizon?.position)) {
      throw pruned('Changes after this cursor have been pruned', Number(horizon?.at) + 1);
    }
  }
}

function itemOf({ at, op, id, info_key, was, info_num, actor, reason }: ChangeRow): HistoryItem {
  const value = info_num === null ? null : BigInt(info_num);
  const by = (value ?? 0n) - BigInt(was);
  return { at: timeOf(at), op, id: Number(id), info_key, by, info_num: value, actor, reason };
}
