import { setImmediate as endOfTurn } from 'node:timers/promises';
import type { Database } from './database.js';
import { sql, type Sql } from './sql.js';

const ROWS_PER_STEP = 1000n;

/** Deletes the rows past their `expires_at`, in small steps so that writes get turns in between. */
export async function deleteExpired(
  { control, writes, dialect }: Database,
  { table, key }: Record<'table' | 'key', Sql>,
  signal: AbortSignal,
): Promise<void> {
  const expired = sql`expires_at <= ${dialect.nowMs}`;
  while (!signal.aborted) {
    const rows = await control.read<{ name: string }>(
      sql`SELECT ${key} AS name FROM ${table} WHERE ${expired} ORDER BY expires_at LIMIT ${ROWS_PER_STEP}`,
    );
    if (rows.length === 0) return;
    // The expiry is checked again, in case another instance has just reused a key.
    const names = rows.map(({ name }) => name);
    await writes.transaction((transaction) =>
      transaction.commit([sql`DELETE FROM ${table} WHERE ${key} IN (${names}) AND ${expired}`]),
    );
    await endOfTurn();
  }
}
