import { setImmediate as endOfTurn } from 'node:timers/promises';
import { stringify } from 'csv-stringify/sync';
import type { QueryRunner } from 'typeorm';
import { sql, Sql, type Integer } from '#cache';
import { toJson } from '../../common/index.js';
import { streamRows } from '../../database/index.js';
import { hasPrefix } from '../keys.js';
import { timeOf } from '../num-info.entity.js';
import { protect } from './spreadsheet-text.js';
import { FILE_COLUMNS, type ExportDto } from './transfer.dto.js';

const ROWS_PER_CHUNK = 500;

type Row = [
  key: string,
  value: Integer | bigint,
  name: string,
  expiry: Integer | null,
  target: string | null,
];

const FORMATS: Record<ExportDto['format'], { header: string; write: (rows: Row[]) => string }> = {
  csv: {
    header: `${FILE_COLUMNS.join()}\n`,
    write: (rows) =>
      stringify(
        rows.map(([key, value, name, expiry, target]) => [
          protect(key),
          BigInt(value),
          name === '' ? null : protect(name),
          expiry === null ? null : timeOf(expiry),
          target && protect(target),
        ]),
        { quoted_string: true },
      ),
  },
  jsonl: {
    header: '',
    write: (rows) =>
      rows
        .map(([info_key, value, name, expiry, target]) => {
          // The null keeps a rule from giving it an expiry when it is imported.
          const expires_at = expiry === null ? null : timeOf(expiry);
          const returns_to = target ?? undefined;
          return `${toJson({ info_key, info_num: BigInt(value), name, expires_at, returns_to })}\n`;
        })
        .join(''),
  },
};

/**
 * The counters as of one statement. Each piece but the last ends with the `"` or `{` that opens the
 * next row, so a file that was cut between two pieces does not parse.
 */
export async function* exportText(runner: QueryRunner, { prefix, format }: ExportDto) {
  const { header, write } = FORMATS[format];
  const { text, values } = sql`SELECT ${new Sql(FILE_COLUMNS.join())} FROM num_info
    WHERE ${hasPrefix(prefix)} ORDER BY info_key`;
  let held = header;
  let rows: Row[] = [];
  for await (const row of streamRows<Row>(runner, text, values)) {
    if (rows.push(row) < ROWS_PER_CHUNK) continue;
    const next = write(rows);
    yield held + next.charAt(0);
    [held, rows] = [next.slice(1), []];
    // On SQLite a query never yields.
    await endOfTurn();
  }
  yield held + write(rows);
}
