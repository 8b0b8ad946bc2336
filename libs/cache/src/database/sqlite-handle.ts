import type { Database as Handle } from 'better-sqlite3';

// All that patches better-sqlite3. Its version is pinned.

const OPEN_WAIT_MS = 5000;

/** Makes a handle durable and its integers exact: a number when safe, a string otherwise. */
export function prepareHandle(handle: Handle): void {
  // Another process holds the whole file for a moment as it opens or closes it.
  const patienceMs = Number(handle.pragma('busy_timeout', { simple: true }));
  handle.pragma(`busy_timeout = ${Math.max(patienceMs, OPEN_WAIT_MS)}`);
  // WAL defaults to NORMAL, which can lose the last commits in a power cut.
  handle.pragma('synchronous = FULL');
  handle.pragma('fullfsync = ON');
  handle.pragma(`busy_timeout = ${patienceMs}`);
  const prepare = handle.prepare.bind(handle);
  handle.prepare = ((source: string) => {
    const statement = prepare(source);
    if (!statement.reader) return statement;
    const all = statement.safeIntegers().all.bind(statement);
    statement.all = (...values) => all(...values).map(narrowIntegers);
    return statement;
  }) as Handle['prepare'];
}

function narrowIntegers(row: unknown): unknown {
  const columns = row as Record<string, unknown>;
  for (const name in columns) {
    const value = columns[name];
    if (typeof value !== 'bigint') continue;
    columns[name] = Number.isSafeInteger(Number(value)) ? Number(value) : value.toString();
  }
  return row;
}
