import { Injectable } from '@nestjs/common';
import { Database, DatabaseFault, prune, sql, type Sql } from '../database/index.js';
import { encodeTags, tagsOf, type Stamp, type Tag } from './tags.js';

export interface LogEntry extends Stamp {
  readonly tags: readonly Tag[];
}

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

const PAGE_ENTRIES = 500;
const PRUNE_ENTRIES = 200;

const DISAGREEMENT = new DatabaseFault(
  'unreachable',
  'change_log and change_clock disagree; were they edited?',
);

const KEPT_ENTRIES = 20_000;
const REPLAYED_ENTRIES = 10_000;

/** The SQL of the change log. */
@Injectable()
export class ChangeLog {
  constructor(private readonly database: Database) {}

  /** The last statements of a write. The clock's row lock puts revisions in commit order. */
  append(token: number, tags: ReadonlySet<Tag>): Sql[] {
    return [
      sql`UPDATE change_clock SET revision = revision + 1 WHERE id = 1`,
      sql`INSERT INTO change_log SELECT revision, ${token}, ${encodeTags(tags)} FROM change_clock WHERE id = 1`,
    ];
  }

  /** One statement, so one snapshot. It throws unless the server is still the known primary. */
  async pageAfter({ revision: from, token }: Stamp): Promise<LogPage> {
    const rows = await this.database.control.read<PageRow>(
      sql`SELECT 'clock' AS kind, revision AS a, evictions AS b, ${this.database.identity.state} AS tags FROM change_clock
        UNION ALL SELECT 'member', id, beats, '' FROM change_member
        UNION ALL SELECT 'entry', revision, token, CASE WHEN revision > ${from} THEN tags ELSE '' END
          FROM change_log WHERE revision BETWEEN ${from} AND ${from + PAGE_ENTRIES}`,
    );
    const members = new Map<number, number>();
    const entries: LogEntry[] = [];
    let [head, evictions] = [-1, 0];
    for (const { kind, a, b, tags } of rows) {
      if (kind === 'entry') entries.push({ revision: a, token: b, tags: tagsOf(b, tags) });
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

  prune(stopping: AbortSignal): Promise<void> {
    const nextStep = async () => {
      const [log] = await this.database.control.read<{ oldest: number; newest: number }>(
        sql`SELECT (SELECT MIN(revision) FROM change_log) AS oldest, (SELECT MAX(revision) FROM change_log) AS newest`,
      );
      if (!log || log.newest - log.oldest < KEPT_ENTRIES + PRUNE_ENTRIES) return undefined;
      return sql`DELETE FROM change_log WHERE revision < ${log.oldest + PRUNE_ENTRIES}`;
    };
    return prune(this.database, nextStep, stopping);
  }
}
