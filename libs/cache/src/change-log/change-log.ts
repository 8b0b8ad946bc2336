import { Injectable } from '@nestjs/common';
import { Database, DatabaseFault, sql, type Sql } from '../database/index.js';
import { decodeContent, encodeContent, type Content, type Stamp, type Tag } from './tags.js';

export type LogEntry = Stamp & Content;

/** The log and its members, as of one moment. */
export interface LogPage {
  head: number;
  evictions: number;
  /** The heartbeat count of each lease holder, by id. */
  members: Map<number, number>;
  /** Whether the log holds the entry that was asked for. If not, it was pruned or restored. */
  isKnown: boolean;
  /** If it does: those that follow it, in order and with no gap. */
  entries: LogEntry[];
  reachesHead: boolean;
}

interface PageRow {
  kind: 'clock' | 'member' | 'entry';
  a: number;
  b: number;
  tags: string;
}

const PAGE_ENTRIES = 512;
const SHORT_PAGE_ENTRIES = 8;
const REPLAYED_ENTRIES = 10_000;

const DISAGREEMENT = new DatabaseFault(
  'unreachable',
  'change_log and change_clock disagree; were they edited?',
);

/** The SQL of the change log. */
@Injectable()
export class ChangeLog {
  private pageEntries = PAGE_ENTRIES;

  constructor(private readonly database: Database) {}

  /** The last statements of a write. The clock's row lock puts revisions in commit order. */
  append(token: number, tags: ReadonlySet<Tag>, data?: string): Sql[] {
    return [
      sql`UPDATE change_clock SET revision = revision + 1 WHERE id = 1`,
      sql`INSERT INTO change_log SELECT revision, ${token}, ${encodeContent(tags, data)} FROM change_clock WHERE id = 1`,
    ];
  }

  async pageAfter(from: Stamp): Promise<LogPage> {
    const statement = this.selectPage(from, 0, this.pageEntries);
    const rows = await this.database.control.read(statement).catch((error: unknown) => {
      // It may have been too large to arrive in time.
      this.pageEntries = SHORT_PAGE_ENTRIES;
      throw error;
    });
    this.pageEntries = Math.min(2 * this.pageEntries, PAGE_ENTRIES);
    return this.pageOf(from, rows);
  }

  /** One statement, so one snapshot. It leaves out the text of the entry with the `known` token. */
  selectPage({ revision: from }: Stamp, known: number, entries = SHORT_PAGE_ENTRIES): Sql {
    return sql`SELECT 'clock' AS kind, revision AS a, evictions AS b, ${this.database.identity.state} AS tags FROM change_clock
      UNION ALL SELECT 'member', id, beats, '' FROM change_member
      UNION ALL SELECT 'entry', revision, token, CASE WHEN revision > ${from} AND token <> ${known} THEN tags ELSE '' END
        FROM change_log WHERE revision BETWEEN ${from} AND ${from + entries}`;
  }

  /** It throws unless the server is still the known primary. */
  pageOf({ revision: from, token }: Stamp, rows: unknown[]): LogPage {
    const members = new Map<number, number>();
    const entries: LogEntry[] = [];
    let [head, evictions] = [-1, 0];
    for (const { kind, a, b, tags } of rows as PageRow[]) {
      if (kind === 'entry') entries.push({ revision: a, token: b, ...decodeContent(b, tags) });
      else if (kind === 'member') members.set(a, b);
      else {
        [head, evictions] = [a, b];
        this.database.identity.check(tags);
      }
    }
    if (head < 0) throw new DatabaseFault('unreachable', 'the table change_clock has no row');
    const first = entries.sort((left, right) => left.revision - right.revision).shift();
    const isKnown = first?.revision === from && first.token === token;
    const hasGap = entries.some(({ revision }, index) => revision !== from + index + 1);
    if (isKnown && (hasGap || (entries.length === 0 && head !== from))) throw DISAGREEMENT;
    return {
      head,
      evictions,
      members,
      isKnown,
      entries,
      reachesHead: from + entries.length >= head,
    };
  }

  /** Where a newcomer starts: far enough back to judge the stamps that it finds in Redis. */
  async tail(): Promise<Stamp> {
    const [first] = await this.database.control.read<Stamp>(
      sql`SELECT revision, token FROM change_log
        WHERE revision >= (SELECT revision FROM change_clock WHERE id = 1) - ${REPLAYED_ENTRIES}
        ORDER BY revision LIMIT 1`,
    );
    if (!first) throw new DatabaseFault('unreachable', 'the table change_log lacks its newest row');
    return first;
  }
}
