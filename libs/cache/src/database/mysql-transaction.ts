import type { QueryError } from 'mysql2';
import { QueryFailedError } from 'typeorm';
import type { OwnedTransaction, Results } from './connections.js';
import { DatabaseFault, type FaultKind } from './faults.js';
import { sql, type Sql } from './sql.js';
import { READ_ONLY } from './topology.js';

// The server drops a session that idles in a transaction, or a frozen instance would keep its locks.
// Both statements fail on a read-only server, which would let a privileged user write.
export const LIMIT_IDLING = sql`SET wait_timeout = IF(@@read_only, NULL, 3)`;
export const ALLOW_IDLING = sql`SET wait_timeout = IF(@@read_only, NULL, @@global.wait_timeout)`;
const ER_WRONG_VALUE_FOR_VAR = 1231;

const START = sql`START TRANSACTION`;
const COMMIT = sql`COMMIT`;

/** How many statements of a script have been sent, and how many answered. */
export type Progress = Record<'sent' | 'answered', number>;
/** Runs statements in order, up to the first that fails. */
export type SendScript = (statements: Sql[], progress: Progress) => Promise<Results>;

/** Whatever opens the transaction travels with its first statements. */
export class MysqlTransaction implements OwnedTransaction {
  /** Whether a COMMIT may have run without our knowing. */
  isInDoubt = false;
  private isStarted = false;

  constructor(private readonly send: SendScript) {}

  async run(statements: Sql[]): Promise<Results> {
    const opening = this.isStarted ? [] : [LIMIT_IDLING, START];
    this.isStarted = true;
    return (await this.script([...opening, ...statements])).slice(opening.length);
  }

  async commit(statements: Sql[], read?: Sql): Promise<Results> {
    this.isInDoubt = true;
    const results = await this.run([...statements, COMMIT, ALLOW_IDLING, ...(read ? [read] : [])]);
    this.isInDoubt = this.isStarted = false;
    return results;
  }

  async rollBack(): Promise<void> {
    if (!this.isStarted) return;
    this.isStarted = false;
    await this.script([sql`ROLLBACK`, ALLOW_IDLING]);
  }

  private script(statements: Sql[]): Promise<Results> {
    const progress = { sent: 0, answered: 0 };
    return this.send(statements, progress).catch((error: unknown) => {
      const before = statements.includes(COMMIT) ? statements.indexOf(COMMIT) : Infinity;
      const refusal = progress.answered > before ? undefined : refusalOf(error as QueryError);
      const kind = refusal ?? (progress.sent > before ? 'unknown' : 'unreachable');
      if (kind !== 'unknown' && before < Infinity) this.isInDoubt = false;
      const isReadOnly = (error as QueryError).errno === ER_WRONG_VALUE_FOR_VAR;
      throw new DatabaseFault(kind, isReadOnly ? READ_ONLY : error);
    });
  }
}

/** For a statement that was sent by itself. */
export const faultOf = (error: unknown, isCommit: boolean) =>
  new DatabaseFault(
    refusalOf(error as QueryError) ?? (isCommit ? 'unknown' : 'unreachable'),
    error,
  );

const ER_LOCK_WAIT_TIMEOUT = 1205;
const CONFLICTS = [1062, 1213]; // duplicate key, deadlock
/** Read-only, full, out of quota, unable to log, or out of its group: no write would fare better. */
const UNWRITABLE = [1114, 1226, ER_WRONG_VALUE_FOR_VAR, 1290, 1665, 1792, 1836, 3796, 3797];

/** Only errors that are known to stop a script before its COMMIT count as sure. */
function refusalOf({ errno = 0, sqlState = '' }: QueryError): FaultKind | undefined {
  if (errno === ER_LOCK_WAIT_TIMEOUT) return 'locked';
  if (CONFLICTS.includes(errno)) return 'conflict';
  if (UNWRITABLE.includes(errno)) return 'unreachable';
  return /^(2[123]|4[25])/.test(sqlState) ? 'rejected' : undefined;
}

/** Too many connections, in all or of this user; a shutdown; a killed connection. */
const TURNED_AWAY = [1040, 1203, 1053, 1927];

/**
 * Whether an application's statement failed for want of a working database. `isOutage` suits only
 * reads, since it counts much that a write can bring on itself, such as a broken constraint.
 */
export function isDatabaseDown(error: unknown): boolean {
  if (error instanceof DatabaseFault) return error.isDown;
  const cause = Object(error instanceof QueryFailedError ? error.driverError : error) as QueryError;
  if (cause.fatal || cause.message === 'Queue limit reached.') return true;
  if (/^SQLITE_(FULL|IOERR)/.test(cause.code)) return true;
  // Other libraries number their errors too.
  if (cause.sqlState === undefined) return false;
  return TURNED_AWAY.includes(cause.errno ?? 0) || refusalOf(cause) === 'unreachable';
}
