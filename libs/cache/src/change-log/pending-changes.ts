import { Injectable } from '@nestjs/common';
import { ConstantBackoff, handleType, retry } from 'cockatiel';
import mysql from 'mysql2';
import { Batcher, randomId } from '../common/index.js';
import { Database, DatabaseFault, Sql, sql } from '../database/index.js';
import { Acknowledgements } from './acknowledgements.js';
import { Committer } from './committer.js';
import { decodeTags, encodeTags, type Tag } from './tags.js';

const ROWS_PER_ENTRY = 500n;
/** Enough to outlast a frozen holder of the clock. */
const persistently = retry(handleType(DatabaseFault), {
  maxAttempts: 4,
  backoff: new ConstantBackoff(100),
});

/**
 * Changes that are committed, and not yet in the log. A transaction that took the clock would make
 * all others wait for its commit, so on MySQL it leaves its tags in `change_pending`.
 */
@Injectable()
export class PendingChanges {
  private readonly moves = new Batcher((asked: ReadonlySet<Tag>[]) =>
    persistently.execute(() => this.move(asked)),
  );

  /** With its database, since the application's session may be using another. */
  private readonly table: Sql;

  constructor(
    private readonly database: Database,
    private readonly committer: Committer,
    private readonly acknowledgements: Acknowledgements,
  ) {
    const { location } = database;
    this.table = new Sql(
      location.engine === 'mysql'
        ? `${mysql.escapeId(location.database, true)}.change_pending`
        : '',
    );
  }

  /** It locks nothing shared, keeps the session's last insert id, and fails on a read-only server. */
  insert(tags: ReadonlySet<Tag>): Sql {
    return sql`INSERT INTO ${this.table} VALUES (IF(@@read_only, NULL, ${randomId()}), ${encodeTags(tags)})`;
  }

  /**
   * Logs all that is pending, whoever left it: a write may build on another that is not yet logged.
   * Given tags, even none, there is surely an entry, which waits for the database's sync.
   */
  log(tags?: ReadonlySet<Tag>): Promise<{ acknowledged: Promise<void> }> {
    return tags ? this.moves.ask(tags) : this.moves.ask();
  }

  /** For what an instance left when it died, or when it never heard that it had committed. */
  async sweep(): Promise<void> {
    if ((await this.read()).length > 0) await this.log();
  }

  /** Two instances may move the same row, which costs at most a miss. */
  private async move(asked: ReadonlySet<Tag>[]): Promise<{ acknowledged: Promise<void> }> {
    const rows = await this.read();
    if (rows.length + asked.length === 0) return { acknowledged: this.acknowledgements.settle() };
    const tags = new Set([
      ...asked.flatMap((each) => [...each]),
      ...rows.flatMap((row) => decodeTags(row.tags)),
    ]);
    // A scan would wait for rows that are not yet committed.
    const remove = sql`DELETE change_pending FROM change_pending FORCE INDEX (PRIMARY)
      WHERE id IN (${rows.map(({ id }) => id)})`;
    const plan = { result: undefined, statements: rows.length > 0 ? [remove] : [], tags };
    const committed = await this.committer.commit(() => Promise.resolve(plan));
    return rows.length < ROWS_PER_ENTRY ? committed : this.move([]);
  }

  private async read(): Promise<{ id: number; tags: string }[]> {
    const { location, control } = this.database;
    if (location.engine === 'sqlite') return [];
    return control.read(sql`SELECT id, tags FROM change_pending LIMIT ${ROWS_PER_ENTRY}`);
  }
}
