import { gzipSync } from 'node:zlib';
import { sqliteStack } from '../../support/index.js';
import { api, at, create, deploy, MAX, MIN, problem, rows } from './site.js';

const INCREMENT = '/key/a/increment';
const NOT_INT64 = [
  '1.5',
  '"1.5"',
  '"x"',
  '""',
  '" "',
  '"0x10"',
  'true',
  'null',
  '[1]',
  '{}',
  '1e400',
].concat('9007199254740992.5', `${MAX + 1n}`, `"${MIN - 1n}"`, '9'.repeat(5000));
const NOT_KEYS = ['', '.', '..', 'a\0', 'a\n', 'a\x7f', '\ud800', 'k'.repeat(256), 5, null, ['a']];
const operation = (fields: object) => ({ operations: [{ info_key: 'a', ...fields }] });

type Case = [named: string, method: string, path: string, body?: unknown, headers?: object];

const cases: Record<string, Case[]> = {
  'numbers that are not 64-bit integers': NOT_INT64.flatMap((value): Case[] => [
    ['info_num', 'POST', '', `{"info_key":"b","info_num":${value}}`],
    ['info_num', 'PUT', '/key/a', `{"info_num":${value}}`],
    ['info_num', 'PATCH', '/key/a', `{"info_num":${value}}`],
    ['by', 'POST', INCREMENT, `{"by":${value}}`],
    ['min', 'POST', INCREMENT, `{"min":${value}}`],
    ['max', 'POST', INCREMENT, `{"max":${value}}`],
    [
      'if_num',
      'POST',
      '/transactions',
      `{"operations":[{"op":"delete","info_key":"a","if_num":${value}}]}`,
    ],
  ]),
  'floats past 2^53': [['plain digits', 'POST', INCREMENT, '{"by":1e18}']],
  'bad keys': [
    ...NOT_KEYS.flatMap((info_key): Case[] => [
      ['info_key', 'POST', '', { info_key }],
      ['info_key', 'PATCH', '/key/a', { info_key }],
      ['info_key', 'POST', '/transactions', operation({ op: 'set', info_num: 1, info_key })],
    ]),
    ...['a\0', 'k'.repeat(256)].flatMap((key): Case[] => [
      ['key', 'GET', at(key)],
      ['key', 'PUT', at(key), { info_num: 1 }],
      ['key', 'POST', `${at(key)}/increment`, { create: true }],
      ['key', 'GET', `/lookup?key=${encodeURIComponent(key)}`],
    ]),
    ...['%ff', 'caf%E9', 'a%20100%'].flatMap((key): Case[] => [
      ['percent-encoded', 'PUT', `/key/${key}`, { info_num: 1 }],
      ['percent-encoded', 'GET', `/lookup?key=a&key=${key}`],
      ['percent-encoded', 'DELETE', `?prefix=${key}`],
    ]),
  ],
  'other fields that are missing or of the wrong type': [
    ['info_key', 'POST', '', {}],
    ['info_num', 'PUT', '/key/a', {}],
    ...[5, null, {}, 'n'.repeat(256), '\ud800'].map((name): Case => [
      'name',
      'PATCH',
      '/key/a',
      { name },
    ]),
    ['only_if', 'PUT', '/key/a', { info_num: 1, only_if: 'more' }],
    ['create', 'POST', INCREMENT, { create: 'false' }],
    ...[undefined, [], {}, [null], [[]], [1]].map((operations): Case => [
      'operations',
      'POST',
      '/transactions',
      { operations },
    ]),
    ['op', 'POST', '/transactions', operation({ op: 'double' })],
    ['info_num', 'POST', '/transactions', operation({ op: 'set' })],
  ],
  'unknown fields and parameters': [
    ['id', 'POST', '', { info_key: 'b', id: 5 }],
    ['amount', 'POST', INCREMENT, { amount: 5 }],
    ['constructor', 'POST', INCREMENT, { constructor: 5 }],
    ['__proto__', 'POST', INCREMENT, '{"__proto__":{"by":5}}'],
    ['by', 'POST', '/transactions', operation({ op: 'delete', by: 1 })],
    ['info_num', 'POST', '/transactions', operation({ op: 'increment', info_num: 5 })],
    ['by', 'POST', `${INCREMENT}?by=5`],
    ['fresh', 'GET', '/key/a?fresh=1'],
    ['force', 'DELETE', '/key/a?force=1'],
    ['offset', 'GET', '?offset=10'],
  ],
  'bodies that are not one JSON object': [
    ...['{"by":', 'by=5', "{'by':5}", '{"by":5}x'].map((body): Case => [
      'JSON',
      'POST',
      INCREMENT,
      body,
    ]),
    ...['5', '[]', 'null', '"by"'].map((body): Case => ['object', 'POST', INCREMENT, body]),
    ['by', 'POST', INCREMENT, '{"by":1,"by":2}'],
    ['', 'POST', INCREMENT, `{"by":${'['.repeat(100_000)}${']'.repeat(100_000)}}`],
    ['UTF-8', 'POST', '', Buffer.from('{"info_key":"caf\xe9"}', 'latin1')],
  ],
  'common mistakes in a body': [
    ['gzip', 'POST', INCREMENT, gzipSync('{}')],
    ['Content-Encoding', 'POST', INCREMENT, gzipSync('{}'), { 'content-encoding': 'gzip' }],
    ['form fields', 'POST', INCREMENT, 'by=5'],
    ['form data', 'POST', INCREMENT, '--x\r\nContent-Disposition: form-data; name="by"\r\n\r\n5'],
    ['max must not be null: leave it out', 'POST', INCREMENT, { max: null }],
    ['info_num must not be null: give', 'PUT', '/key/a', { info_num: null }],
  ],
  'bad parameters': [
    ...['x', '1.5', '-1', '1e3', '9'.repeat(30)].map((id): Case => ['id', 'DELETE', `/${id}`]),
    ...['0', '1001', 'x', '1.5', '1&limit=2'].map((limit): Case => [
      'limit',
      'GET',
      `?limit=${limit}`,
    ]),
    ...['x', btoa('[]'), btoa('null'), btoa('["id",{}]')].map((cursor): Case => [
      'cursor',
      'GET',
      `?cursor=${cursor}`,
    ]),
    ['sort', 'GET', '?sort=name'],
    ['int64', 'GET', '/key/a?int64=hex'],
    ['around', 'GET', '/key/a/rank?around=-1'],
    ['prefix', 'GET', '/sum?prefix=a&prefix=b'],
    ['key', 'GET', '/lookup'],
    ['key', 'GET', '/watch'],
    ['prefix', 'DELETE', ''],
    ['prefix', 'DELETE', '?prefix='],
    ['Idempotency-Key', 'POST', INCREMENT, {}, { 'idempotency-key': 'k'.repeat(1000) }],
  ],
};

// It is refused before it reaches the database, so one engine is enough.
describe('bad input', () => {
  deploy(sqliteStack, 'open');

  it.each(Object.keys(cases))('refuses %s by name and changes nothing', async (kind) => {
    await create('a');
    const before = await rows();
    const missed = [];
    for (const [named, ...request] of cases[kind]) {
      const { status, body, text } = await api.request(...request);
      if (status === 400 && body.code === 'invalid_request' && body.detail.includes(named))
        continue;
      missed.push(`${JSON.stringify(request).slice(0, 150)} gave ${status} ${text.slice(0, 250)}`);
    }
    expect(missed).toEqual([]);
    expect(await rows()).toEqual(before);
  });

  it('refuses a body over 1 MB', async () => {
    const answer = await api.post('', `{"info_key":"a"${' '.repeat(2 ** 20)}}`);
    expect(answer).toMatchObject(problem(413, 'body_too_large'));
    expect(await rows()).toEqual([]);
  });

  it('answers an unknown route with a problem', async () => {
    expect(await api.get('/key/a/history')).toMatchObject(problem(404, 'not_found'));
  });
});
