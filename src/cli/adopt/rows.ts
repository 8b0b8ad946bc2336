import { isUtf8 } from 'node:buffer';
import type { QueryRunner } from 'typeorm';
import type { Integer } from '#cache';
import { identifier, int64, integer, text, type Rule } from '../../common/index.js';
import { select, streamRows } from '../../database/index.js';
import { THIS_TABLE } from './shape.js';

export const ID = integer(1, Number.MAX_SAFE_INTEGER);

/** Bytes, so that neither the old collation nor the driver's decoding hides anything. */
const bytesOf = (name: string) => `CAST(CONVERT(${name} USING utf8mb4) AS BINARY)`;
const KEY = bytesOf('info_key');

const textOf = (bytes: Buffer | null) => (bytes && isUtf8(bytes) ? bytes.toString() : undefined);
const shown = (key: Buffer | null) => JSON.stringify(key?.toString() ?? null);

type Row = [id: Integer | null, name: Buffer | null, key: Buffer | null, num: Integer | null];

/** One line for each reason why a row cannot become a counter. */
export async function* rowFaults(runner: QueryRunner): AsyncGenerator<string> {
  const everyRow = `SELECT id, ${bytesOf('name')}, ${KEY}, info_num FROM num_info`;
  for await (const [id, name, key, num] of streamRows<Row>(runner, everyRow)) {
    const fields: [string, Rule, unknown][] = [
      ['id', ID, Number(id)],
      ['name', text, name ? textOf(name) : ''],
      ['info_key', identifier, textOf(key)],
      ['info_num', int64, BigInt(num ?? 0)],
    ];
    for (const [field, rule, value] of fields) {
      if (rule.accepts(value)) continue;
      yield `id ${String(id)}, key ${shown(key)}: ${field} must be ${rule.expects}`;
    }
  }

  await runner.query('SET group_concat_max_len = 16777216, max_sort_length = 4096');
  const sharedKeys = `SELECT ${KEY} AS exact, GROUP_CONCAT(id ORDER BY id SEPARATOR ', ')
    FROM num_info GROUP BY exact HAVING COUNT(*) > 1`;
  for await (const [key, ids] of streamRows<[Buffer | null, string]>(runner, sharedKeys)) {
    yield `key ${shown(key)} is shared by the ids ${ids}`;
  }

  const sharedIds = `SELECT id, ${KEY} FROM num_info
    JOIN (SELECT id FROM num_info AS other GROUP BY id HAVING COUNT(*) > 1) AS shared USING (id)`;
  for await (const [id, key] of streamRows<[Integer, Buffer | null]>(runner, sharedIds)) {
    yield `id ${id}, key ${shown(key)}: another row has the same id`;
  }
}

/** In hexadecimal, UTF-8 that is not all ASCII. Text in a one-byte character set seldom is. */
const WIDE = '(C[2-9A-F]|D.|(E.|F[0-4][89AB].)[89AB].)[89AB].';
const UTF8 = `^([0-7].)*${WIDE}([0-7].|${WIDE})*$`;

/**
 * A client that connects as latin1 can store UTF-8 in a latin1 column and read it back whole.
 * Converting the column would garble it. This lists such rows, and returns the SQL that mends them.
 */
export async function encodingRepairs(runner: QueryRunner): Promise<string[]> {
  const columns = await select<{ name: string; charset: string }>(
    runner,
    `SELECT LOWER(column_name) AS name, character_set_name AS charset
     FROM information_schema.columns JOIN information_schema.character_sets USING (character_set_name)
     WHERE ${THIS_TABLE} AND maxlen = 1 ORDER BY ordinal_position`,
  );
  const repairs = new Set<string>();
  for (const { name, charset } of columns) {
    const bytes = `CAST(CONVERT(${name} USING ${charset}) AS BINARY)`;
    const isUtf8 = `HEX(${bytes}) REGEXP '${UTF8}'`;
    const query = `SELECT id, ${name}, ${bytes} FROM num_info WHERE ${isUtf8}`;
    for await (const [id, garbled, meant] of streamRows<[Integer, string, Buffer]>(runner, query)) {
      const change = `${JSON.stringify(meant.toString())} would become ${JSON.stringify(garbled)}`;
      console.log(`id ${id}: ${name} holds UTF-8 bytes in a ${charset} column, so ${change}`);
      repairs.add(`UPDATE num_info SET ${name} = CONVERT(${bytes} USING utf8mb4) WHERE ${isUtf8};`);
    }
  }
  if (repairs.size === 0) return [];
  return ['ALTER TABLE num_info CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;', ...repairs];
}
