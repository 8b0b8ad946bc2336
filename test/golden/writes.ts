export interface Write {
  method: string;
  path: string;
  body?: string;
  headers?: Record<string, string>;
}

const write = (method: string, path: string, body?: object, headers?: Write['headers']): Write => ({
  method,
  path: `/v1/num-infos${path}`,
  body: JSON.stringify(body),
  headers,
});
const transaction = (...operations: object[]) => write('POST', '/transactions', { operations });

/** Every kind of write, with each field and each recorded refusal, by its Idempotency-Key. */
export const WRITES: Record<string, Write> = {
  create: write('POST', '', { info_key: 'likes', name: 'Crème 👍', info_num: 41 }),
  'create-defaults': write('POST', '', { info_key: 'thé ' }),
  'create-spaced': write('POST', '', { info_key: 'Thé ', name: "it's \\" }),
  'create-highest': write('POST', '', { info_key: 'highest', info_num: '9223372036854775807' }),
  'create-taken': write('POST', '', { info_key: 'likes' }),
  set: write('PUT', '/key/lowest', { info_num: '-9223372036854775808' }),
  'set-all': write('PUT', '/key/score', { only_if: 'greater', name: 'Best', info_num: 70 }),
  'set-beaten': write('PUT', '/key/score', { info_num: 5, only_if: 'greater' }),
  'set-if-none': write('PUT', '/key/score', { info_num: 1 }, { 'if-none-match': '*' }),
  increment: write('POST', '/key/likes/increment'),
  'increment-all': write('POST', '/key/stock/increment', { create: true, max: 9, min: 0, by: 7 }),
  'increment-if': write(
    'POST',
    '/key/stock/increment',
    { by: -2 },
    { 'if-match': '*', 'if-none-match': '"a", "b"' },
  ),
  'increment-bound': write('POST', '/key/stock/increment', { by: -50, min: 0 }),
  'increment-overflow': write('POST', '/key/highest/increment'),
  'increment-missing': write('POST', '/key/missing/increment'),
  'increment-guest': write('POST', '/key/likes/increment', undefined, {
    origin: 'https://blog.example',
  }),
  'update-by-key': write('PATCH', '/key/score', { info_num: 71, name: '', info_key: 'best' }),
  'update-by-id': write('PATCH', '/1', { name: 'Likes' }),
  'update-changed': write('PATCH', '/1', { info_num: 0 }, { 'if-match': '"old"' }),
  transaction: transaction(
    { op: 'set', info_key: 'gone:1', info_num: 1, name: 'One', only_if: 'less', if_absent: true },
    { op: 'increment', info_key: 'gone:2', create: true, if_absent: false },
    { op: 'increment', info_key: 'stock', by: -1, min: 0, max: 9, if_num: 5 },
    { op: 'set', info_key: 'gone:3', info_num: 3 },
    { op: 'set', info_key: 'gone:4', info_num: 4 },
    { op: 'set', info_key: 'gone:5', info_num: 5 },
    { op: 'delete', info_key: 'gone:5', if_num: 5 },
  ),
  'transaction-refused': transaction(
    { op: 'delete', info_key: 'likes' },
    { op: 'increment', info_key: 'stock', if_num: 0 },
  ),
  'delete-by-key': write('DELETE', '/key/gone:1'),
  'delete-by-id': write('DELETE', '/2', undefined, { 'if-match': '*' }),
  'delete-some': write('DELETE', '?prefix=gone:&limit=1'),
  'delete-by-prefix': write('DELETE', '?prefix=gone:'),
};

export const SETTINGS = { PUBLIC_INCREMENT_PREFIXES: 'likes', PUBLIC_READ_PREFIXES: 'likes' };
export const LOCK = '/v1/locks/nightly';
