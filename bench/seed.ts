import { connectAny } from '../test/support/index.js';

/** A table whose column `seq` runs from `first` to `last`. */
export const numbers = (url: string, first: number, last: number) =>
  url.startsWith('sqlite:')
    ? `(WITH RECURSIVE n (seq) AS (SELECT ${first} UNION ALL SELECT seq + 1 FROM n WHERE seq < ${last}) SELECT seq FROM n)`
    : `seq_${first}_to_${last}`;

/** Inserts counters with ids `first` to `last`. `key` and `value` are SQL over the id, `seq`. */
export async function insert(
  url: string,
  first: number,
  last: number,
  key = "CONCAT('key-', seq)",
  value = '0',
) {
  const query = await connectAny(url);
  await query(`INSERT INTO num_info (id, name, info_key, info_num)
    SELECT seq, CONCAT('counter ', seq), ${key}, ${value} FROM ${numbers(url, first, last)}`);
}
