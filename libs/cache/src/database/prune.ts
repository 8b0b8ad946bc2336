import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from './database.js';
import { sql, type Sql } from './sql.js';

const ROWS_PER_STEP = 1000n;
const PAUSE_MS = 15;

/** Repeats a step while it says that more is left. One large step would hold up writes. */
export async function inSteps(step: () => Promise<boolean>, stopping: AbortSignal): Promise<void> {
  while (!stopping.aborted && (await step())) await sleep(PAUSE_MS);
}

/** Deletes until `nextStep` gives no statement. */
export function prune(
  { writes }: Database,
  nextStep: () => Promise<Sql | undefined>,
  stopping: AbortSignal,
): Promise<void> {
  return inSteps(async () => {
    const step = await nextStep();
    if (step) await writes.transaction((transaction) => transaction.commit([step]));
    return step !== undefined;
  }, stopping);
}

/** Deletes the rows that are past their `expires_at`. */
export function pruneExpired(database: Database, table: Sql, key: Sql, stopping: AbortSignal) {
  const expired = sql`expires_at <= ${database.dialect.nowMs}`;
  const nextStep = async () => {
    const rows = await database.control.read<{ name: string }>(
      sql`SELECT ${key} AS name FROM ${table} WHERE ${expired} ORDER BY expires_at LIMIT ${ROWS_PER_STEP}`,
    );
    if (rows.length === 0) return undefined;
    // The expiry is checked again, in case another instance has just reused a key.
    return sql`DELETE FROM ${table} WHERE ${key} IN (${rows.map(({ name }) => name)}) AND ${expired}`;
  };
  return prune(database, nextStep, stopping);
}
