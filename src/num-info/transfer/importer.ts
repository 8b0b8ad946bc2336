import { Injectable, Module } from '@nestjs/common';
import { Database, DatabaseFault, Problem, sql, StartError } from '#cache';
import { InvalidationListener } from '../invalidation.listener.js';
import { COLUMNS, counterOf, type CounterRow } from '../num-info.entity.js';
import { ChangeFeed } from '../read/change-feed.js';
import { RuleBook } from '../rules/rule-book.js';
import type { Step } from '../write/commands.js';
import { CounterTable } from '../write/counter-table.js';
import { CounterWriter, type Write } from '../write/counter-writer.js';
import { decide } from '../write/decide.js';
import { HotCounters } from '../write/hot-counters.js';
import { isDue } from '../write/workspace.js';

/** Beside a running service, a step may meet a deadlock or a locked row. */
const ATTEMPTS = 20;

export type ImportStep = Extract<Step, { op: 'import' }>;

export interface Progress {
  id: string;
  source: string;
  /** Rows go in the order of their keys, and all up to this one are in. */
  last_key: string;
  is_done: number;
}

/** The database's side of an import. Each step commits with the note of how far it has got. */
@Injectable()
export class Importer {
  /** Steps do not wait for it, since a process with no Redis waits out every lease. */
  acknowledged = Promise.resolve();
  private earlier: Promise<Problem | undefined> = Promise.resolve(undefined);

  constructor(
    private readonly database: Database,
    private readonly writer: CounterWriter,
    private readonly book: RuleBook,
  ) {}

  earlierRuns({ id, source }: Progress): Promise<Progress[]> {
    return this.database.control.read(
      sql`SELECT id, source, last_key, is_done FROM import_progress WHERE id = ${id} OR source = ${source}`,
    );
  }

  /** Forgets these runs. It fails if the same import has begun meanwhile. */
  async begin({ id, source }: Progress, replaced: Progress[]): Promise<void> {
    await this.database.writes.transaction((transaction) =>
      transaction.commit([
        ...replaced.map(
          (run) =>
            sql`DELETE FROM import_progress WHERE id = ${run.id} AND last_key = ${run.last_key}`,
        ),
        sql`INSERT INTO import_progress VALUES (${id}, ${source}, '', 0)`,
      ]),
    );
  }

  /** For each step, whether its counter exists, or why it would be refused now. */
  async check(steps: ImportStep[]): Promise<(boolean | Problem)[]> {
    const keys = steps.map(({ target }) => target);
    const { rows, context } = await this.database.writes.transaction(async (transaction) => {
      // Most imports go where there is nothing yet.
      const [any = [], clock] = await transaction.run([
        sql`SELECT 1 FROM num_info WHERE info_key BETWEEN ${keys[0] ?? ''} AND ${keys.at(-1) ?? ''} LIMIT 1`,
        this.book.check,
      ]);
      const select = () => sql`SELECT ${COLUMNS} FROM num_info WHERE info_key IN (${keys})`;
      const [rows] = any.length > 0 ? await transaction.run([select()]) : [[]];
      return { rows: rows as CounterRow[], context: await this.book.contextOf(transaction, clock) };
    });
    const live = rows.map(counterOf).filter((counter) => !isDue(counter, context.now));
    const counters = new Map(live.map((counter) => [counter.info_key, counter]));
    return steps.map((step) => {
      const next = decide(step, counters.get(step.target) ?? null, context);
      return next instanceof Problem ? next : counters.has(step.target);
    });
  }

  /** All or none, and only after the step before it. It gives a refusal, if there is one. */
  write(steps: ImportStep[], progress: Progress, isLast: boolean): Promise<Problem | undefined> {
    const [from, to] = [progress.last_key, steps.at(-1)?.target ?? progress.last_key];
    progress.last_key = to;
    // Where another run has moved on, the null is refused, and with it the whole step.
    const note = sql`UPDATE import_progress SET is_done = ${Number(isLast)},
      last_key = CASE WHEN last_key = ${from} THEN ${to} END WHERE id = ${progress.id}`;
    const { earlier } = this;
    const alongside = async () => {
      if (await earlier) throw new Error('an earlier step was refused');
      return [note];
    };
    const commit = () => this.commit({ command: { op: 'transaction', steps }, alongside });
    // SQLite has one transaction at a time, which must not wait for another.
    const isSerial = this.database.location.engine === 'sqlite';
    return (this.earlier = isSerial ? earlier.then(commit) : commit());
  }

  private async commit(write: Write): Promise<Problem | undefined> {
    for (let attempt = 1; ; attempt++) {
      try {
        const { result, acknowledged } = await this.writer.write([write], () => []);
        this.acknowledged = acknowledged;
        return result[0]?.refusal;
      } catch (error) {
        if (!(error instanceof DatabaseFault) || error.kind === 'unknown') throw error;
        if (error.kind === 'rejected') throw error.message.includes('last_key') ? RIVAL : error;
        if (attempt === ATTEMPTS) throw error;
      }
    }
  }

  async forget({ id }: Progress): Promise<void> {
    await this.database.writes.transaction((transaction) =>
      transaction.commit([sql`DELETE FROM import_progress WHERE id = ${id}`]),
    );
  }
}

const RIVAL = new StartError('The same import is running elsewhere, so this one has stopped.');

/** The write path alone: no routes, and none of the service's chores. */
@Module({
  providers: [
    Importer,
    CounterWriter,
    CounterTable,
    RuleBook,
    ChangeFeed,
    InvalidationListener,
    HotCounters,
  ],
})
export class ImportModule {}
