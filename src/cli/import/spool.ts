import { createHash } from 'node:crypto';
import Sqlite from 'better-sqlite3';
import type { Row } from './row.js';

export type Spooled = Row & { place: string };

type Stored = [
  info_key: string,
  info_num: bigint,
  name: string | null,
  /** Empty for a row that says that it has none. */
  expires_at: string | null,
  returns_to: string | null,
  place: string,
];

const ROWS_PER_INSERT = 100;

/** Holds the rows on disk, and gives them by key. SQLite unlinks a nameless file as it opens it. */
export class Spool {
  size = 0;

  private readonly file = new Sqlite('').defaultSafeIntegers().exec(`
    PRAGMA journal_mode = OFF; PRAGMA cache_size = -4000;
    CREATE TABLE found (info_key TEXT, info_num INTEGER, name TEXT, expires_at TEXT, returns_to TEXT, place TEXT);
    BEGIN`);

  private readonly waiting: Stored[number][] = [];
  private readonly insertMany = this.insertOf(ROWS_PER_INSERT);

  add({ info_key, info_num, name, expires_at, returns_to }: Row, place: string): void {
    const expiry = expires_at === null ? '' : expires_at;
    this.waiting.push(info_key, info_num, name ?? null, expiry ?? null, returns_to ?? null, place);
    if (++this.size % ROWS_PER_INSERT === 0) this.insertMany.run(this.waiting.splice(0));
  }

  /** Ends the filling, and gives each row whose key an earlier one has. Two from one place are one. */
  *sort(): Generator<{ info_key: string; place: string; first: string }> {
    if (this.waiting.length > 0) this.insertOf(this.size % ROWS_PER_INSERT).run(this.waiting);
    this.file.exec('CREATE INDEX by_key ON found (info_key)');
    const repeats = `FROM (SELECT info_key AS key, MIN(rowid) AS id FROM found GROUP BY info_key HAVING COUNT(*) > 1) twins
      JOIN found first ON first.rowid = twins.id
      JOIN found later ON later.info_key = twins.key AND later.rowid > twins.id`;
    this.size -= this.file
      .prepare(
        `DELETE FROM found WHERE rowid IN (SELECT later.rowid ${repeats} WHERE later.place = first.place)`,
      )
      .run().changes;
    yield* this.file
      .prepare<[], { info_key: string; place: string; first: string }>(
        `SELECT key AS info_key, later.place, first.place AS first ${repeats} ORDER BY later.rowid`,
      )
      .iterate();
  }

  countAfter(key: string): number {
    return Number(
      this.file.prepare('SELECT COUNT(*) FROM found WHERE info_key > ?').pluck().get(key),
    );
  }

  /** The rows with keys after this one, in runs. */
  *after(key: string, size: number): Generator<Spooled[]> {
    const next = this.file
      .prepare<[string, number], Stored>(
        'SELECT * FROM found WHERE info_key > ? ORDER BY info_key LIMIT ?',
      )
      .raw();
    for (let rows; (rows = next.all(key, size)).length > 0; key = rows.at(-1)?.[0] ?? key) {
      yield rows.map(([info_key, info_num, name, expires_at, returns_to, place]) => ({
        info_key,
        info_num,
        name: name ?? undefined,
        expires_at: expires_at === '' ? null : (expires_at ?? undefined),
        returns_to: returns_to ?? undefined,
        place,
      }));
    }
  }

  private insertOf(rows: number) {
    return this.file.prepare(
      `INSERT INTO found VALUES ${Array<string>(rows).fill('(?,?,?,?,?,?)').join()}`,
    );
  }

  /** The same for the same rows, however the file was saved and ordered. */
  digest(): string {
    const hash = createHash('sha256');
    const rows = this.file.prepare<[], string>(
      'SELECT json_array(info_key, info_num, name, expires_at, returns_to) FROM found ORDER BY info_key',
    );
    for (const row of rows.pluck().iterate()) hash.update(row);
    return hash.digest('hex');
  }
}
