import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Database, DatabaseFault, sql, type Sql } from '../database/index.js';
import { decodeTags, encodeTags, type Stamp, type Tag } from './tags.js';

export interface LogEntry extends Stamp {
  readonly tags: readonly Tag[];
}

/** The log and its members, as of one moment. */
export interface LogPage {
  head: number;
  evictions: number;
  /** The heartbeat count of each lease holder, by id. */
  members: Map<number, number>;
  /** In order. The first is the entry asked for, without its tags, unless that is gone. */
  entries: LogEntry[];
}

interface PageRow {
  kind: 'clock' | 'server' | 'member' | 'entry';
  a: number;
  b: number;
  tags: string;
}

const PAGE_ENTRIES = 500;
const PRUNE_ENTRIES = 200;
const PRUNE_PAUSE_MS = 15;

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
  async page(from: number): Promise<LogPage> {
    const rows = await this.database.control.read<PageRow>(
      sql`SELECT 'clock' AS kind, revision AS a, evictions AS b, '' AS tags FROM change_clock
        UNION ALL SELECT 'server', ${this.database.identity.columns} FROM change_clock
        UNION ALL SELECT 'member', id, beats, '' FROM change_member
        UNION ALL SELECT 'entry', revision, token, CASE WHEN revision > ${from} THEN tags ELSE '' END
          FROM change_log WHERE revision BETWEEN ${from} AND ${from + PAGE_ENTRIES}`,
    );
    const page: LogPage = { head: -1, evictions: 0, members: new Map(), entries: [] };
    for (const { kind, a, b, tags } of rows) {
      if (kind === 'entry') page.entries.push({ revision: a, token: b, tags: decodeTags(tags) });
      else if (kind === 'member') page.members.set(a, b);
      else if (kind === 'clock') [page.head, page.evictions] = [a, b];
      else this.database.identity.check({ actual: a, stored: b, deployment: tags });
    }
    if (page.head < 0) throw new DatabaseFault('unreachable', 'the table change_clock has no row');
    page.entries.sort((left, right) => left.revision - right.revision);
    return page;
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

  /** In small steps: a large DELETE would show in the latency of writes. */
  async prune(stopping: AbortSignal): Promise<void> {
    while (!stopping.aborted) {
      const [log] = await this.database.control.read<{ oldest: number; newest: number }>(
        sql`SELECT (SELECT MIN(revision) FROM change_log) AS oldest, (SELECT MAX(revision) FROM change_log) AS newest`,
      );
      if (!log || log.newest - log.oldest < KEPT_ENTRIES + PRUNE_ENTRIES) return;
      await this.database.writes.transaction((transaction) =>
        transaction.commit([
          sql`DELETE FROM change_log WHERE revision < ${log.oldest + PRUNE_ENTRIES}`,
        ]),
      );
      await sleep(PRUNE_PAUSE_MS);
    }
  }
}
