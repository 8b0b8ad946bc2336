import { crc32 } from 'node:zlib';
import { MigrationExecutor, type QueryRunner } from 'typeorm';
import { StartError } from '#cache';
import * as schema from '../../database/index.js';
import { COPIED, COUNTERS, revisionOf, type Row, type Table } from './source.js';

/** Summed over rows, so that their order does not matter. */
const checksumOf = (row: Row) => BigInt(crc32(row.join('\0')));

/** The database that is filled, in one transaction, under the schema lock. */
export class Target {
  private checksum = 0n;

  constructor(private readonly runner: QueryRunner) {}

  /** Makes the tables, and a mark that keeps the service from starting until `finish`. */
  async prepare(sourceIdentity: string): Promise<void> {
    const { runner } = this;
    if (await schema.holdsForeignTable(runner)) {
      throw new StartError('--to holds a num_info table that NumInfo did not make.');
    }
    if (
      (await runner.hasTable('change_clock')) &&
      (await schema.identityOf(runner)) === sourceIdentity
    ) {
      throw new StartError('--from and --to are the same database, or clones of one.');
    }
    await this.refuseUnmergeable();
    await schema.markUnfinishedCopy(runner);
    await new MigrationExecutor(runner.dataSource, runner).executePendingMigrations();
  }

  /** Neither database's deleted ids are used again. */
  async begin(nextIds: Map<string, bigint>): Promise<void> {
    const { runner } = this;
    for (const [table, id] of nextIds) {
      if (id > (await schema.nextId(runner, table))) await schema.setNextId(runner, table, id);
    }
    if (!runner.isTransactionActive) await runner.startTransaction();
    // Every write ends by taking this row, so an instance that runs here can now commit none.
    await runner.query('UPDATE change_clock SET revision = revision');
    await this.refuseUnmergeable();
  }

  /** Records and locks that the target already has stay, unless the source has them too. */
  async insert({ name, columns }: Table, rows: Row[]): Promise<void> {
    const isCounters = name === COUNTERS.name;
    if (isCounters) for (const row of rows) this.checksum += checksumOf(row);
    const verb = isCounters ? 'INSERT' : 'REPLACE';
    const places = Array<string>(rows.length).fill(`(${columns.map(() => '?').join()})`);
    const statement = `${verb} INTO ${name} (${columns.join()}) VALUES ${places.join()}`;
    await this.runner.query(statement, rows.flat());
  }

  /** A trigger may have changed the counters, and the user's privileges may hide it. */
  async verify(): Promise<void> {
    let stored = 0n;
    const query = `SELECT ${COUNTERS.columns.join()} FROM ${COUNTERS.name}`;
    for await (const row of schema.streamRows<Row>(this.runner, query)) stored += checksumOf(row);
    if (stored === this.checksum) return;
    throw new StartError(
      '--to changed the counters as it stored them, so nothing was copied. Drop the triggers on its num_info, and run this again.',
    );
  }

  /** Commits. Fences are revisions, so the revision falls below neither database's. */
  async finish(sourceRevision: number): Promise<number> {
    const { runner } = this;
    const revision = Math.max(sourceRevision, await revisionOf(runner));
    await runner.query('UPDATE change_clock SET revision = ?', [revision]);
    await schema.restartLog(runner);
    await runner.query(`DELETE FROM ${schema.UNFINISHED_COPY}`);
    await runner.commitTransaction();
    await runner.query(`DROP TABLE ${schema.UNFINISHED_COPY}`);
    return revision;
  }

  /** Counters, rules, history and API keys cannot be merged with the source's. */
  private async refuseUnmergeable(): Promise<void> {
    const { runner } = this;
    for (const { name, noun } of COPIED.filter(({ mustBeEmpty }) => mustBeEmpty)) {
      if (!(await runner.hasTable(name))) continue;
      if ((await schema.column(runner, `SELECT 1 FROM ${name} LIMIT 1`)).length === 0) continue;
      throw new StartError(
        `--to already holds ${String(noun)}; copy into a database that has none.`,
      );
    }
  }
}
