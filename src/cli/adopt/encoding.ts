import type { QueryRunner } from 'typeorm';
import type { Integer } from '../../database/index.js';
import { select, streamRows } from '../sql.js';
import { THIS_TABLE } from './shape.js';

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
