import { handleType, retry } from 'cockatiel';
import { QueryFailedError } from 'typeorm';
import { messageOf, Problem, StartError } from '../common/index.js';

export type FaultKind =
  | 'conflict' // a deadlock or duplicate key: rolled back, and worth running again
  | 'locked' // someone else holds a row: rolled back
  | 'rejected' // the database refused a statement: rolled back
  | 'unreachable' // no answer, and no COMMIT was sent
  | 'unknown'; // no sure answer to a COMMIT

export class DatabaseFault extends Error {
  constructor(
    readonly kind: FaultKind,
    cause: unknown,
  ) {
    super(messageOf(cause), { cause });
  }

  /** Whether any other transaction would have failed too. */
  get isDown(): boolean {
    return this.kind === 'unreachable' || this.kind === 'unknown';
  }
}

const REASONS: Record<FaultKind, string> = {
  conflict: 'The write kept colliding with others',
  locked: 'Another transaction holds a lock that the write needs',
  rejected: 'The database refused the write',
  unreachable: 'The database is unavailable',
  unknown: 'The database did not confirm the commit',
};

/** What the caller of a failed write is told. */
export function writeFailure(
  cause: unknown,
  advice: Partial<Record<FaultKind, string>> = {},
): unknown {
  if (!(cause instanceof DatabaseFault)) return cause;
  const { kind } = cause;
  const effect =
    kind === 'unknown' ? 'the write may or may not have been applied' : 'nothing was changed';
  const detail = `${REASONS[kind]}; ${effect}. ${advice[kind] ?? ''}`.trim();
  return new Problem(kind === 'unknown' ? 'outcome_unknown' : 'not_applied', detail, {}, { cause });
}

export const unavailable = (reason: string, cause?: unknown) =>
  new Problem('unavailable', `${reason}, so a fresh value cannot be given.`, {}, { cause });

/** Throws what the caller of a failed read is told. */
export function failRead(error: unknown): never {
  throw isOutage(error) ? unavailable('The database is unavailable', error) : error;
}

/** A loader's own errors, such as a 404 or a mistake in its SQL, are the caller's to see. */
export function isOutage(error: unknown): boolean {
  if (error instanceof DatabaseFault) return true;
  if (error instanceof QueryFailedError) {
    const { sqlState = '', code } = error.driverError as { sqlState?: string; code?: string };
    return !/^(2[123]|42)/.test(sqlState) && code !== 'SQLITE_ERROR';
  }
  // TypeORM passes on mysql2's failures to connect as they are.
  const { fatal, sqlState, message } = Object(error) as Record<string, unknown>;
  return fatal === true || sqlState !== undefined || message === 'Queue limit reached.';
}

const policy = retry(handleType(DatabaseFault), { maxAttempts: 3 });

/** On a busy machine a start blocks the event loop past a read's deadline, so it tries again. */
export function atStart<T>(read: () => Promise<T>): Promise<T> {
  return policy.execute(read).catch((error: unknown) => {
    throw new StartError(`Cannot read the database: ${messageOf(error)}`);
  });
}
