import { isUtf8 } from 'node:buffer';
import type { QueryRunner } from 'typeorm';
import { identifier, int64, integer, text, type Rule } from '../../common/index.js';
import type { Integer } from '../../database/index.js';
import { streamRows } from '../sql.js';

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
