// A user's program. The test puts the generated numinfo.d.ts beside a copy of it.
import createClient from 'openapi-fetch';
import type { paths } from './numinfo.js';

const api = createClient<paths>({ baseUrl: process.argv[2] });
const params = { path: { key: 'stock:a/b 50%' } };

const created = await api.POST('/v1/num-infos', {
  body: { info_key: params.path.key, info_num: 2 },
});
const take = (by: number, order: string) =>
  api.POST('/v1/num-infos/key/{key}/increment', {
    params: { ...params, header: { 'Idempotency-Key': order } },
    body: { by: -by, min: 0 },
  });
await take(1, 'order-1');
await take(1, 'order-1');
const { error } = await take(5, 'order-2');
await api.POST('/v1/num-infos/transactions', {
  body: { operations: [{ op: 'set', info_key: 'other', info_num: 7 }] },
});
const read = await api.GET('/v1/num-infos/key/{key}', { params });
const found = await api.GET('/v1/num-infos/lookup', {
  params: { query: { key: ['other', 'no'] } },
});
// @ts-expect-error The types know the fields.
const mistyped = await api.PUT('/v1/num-infos/key/{key}', { params, body: { value: 1 } });

console.log(
  JSON.stringify({
    created: created.data?.info_num,
    refused: [error?.code, error?.current],
    read: read.data?.info_num,
    found: found.data?.items.map((item) => item?.info_num ?? null),
    mistyped: mistyped.error?.field,
  }),
);
