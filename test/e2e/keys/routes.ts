// What the confinement test must be told of each route, RPC and field. It fails on any that is
// missing here. The limited key has the prefix "m:".

/** These name something, so the test points each of them outside the prefix. */
export const NAMING = ['key', 'info_key', 'new_info_key', 'returns_to', 'prefix', 'id', 'cursor'];

/** Add a field here only if no value of it can select a counter, lock, limit, tally or rule. */
export const HARMLESS = `
  Idempotency-Key If-Match If-None-Match if_match if_none_match int64 op reason
  info_num by times min max create only_if if_num if_absent persist ttl_ms history_days
  sort limit offset ties around label color style wait_ms step from to tz format
  token window_ms cost value amounts renew`
  .trim()
  .split(/\s+/);

/** Elsewhere `name` is a label. */
export const NAMED_BY_NAME = /locks|limits|tallies/;

/** Stand for what is known only once the data is there. */
export const OWN_ID = -1;
export const OWN_TOKEN = 'own token';

const [key, prefix] = ['m:x', 'm:'];
const HOLD = { ttl_ms: 600_000, returns_to: 'm:pool' };
const RENAME = { info_key: 'm:new', ...HOLD };
const TALLY = { name: key, ttl_ms: 600_000 };
const FIRST = { op: 'increment', info_key: 'm:pool' };

const OPERATIONS = [
  { op: 'increment', info_key: 'm:new', create: true, ...HOLD },
  { op: 'set', info_key: key, info_num: 1, ...HOLD },
  { op: 'delete', info_key: key },
].map((last) => ({ operations: [FIRST, last] }));
const TALLY_OPERATIONS = [
  { op: 'get', name: key },
  { op: 'set', value: 1, ...TALLY },
  { op: 'add', amounts: [1], ...TALLY },
  { op: 'delete', name: key },
].map((last) => ({ operations: [{ op: 'get', name: key }, last] }));

const LISTS = ['id', '-id', 'info_key', '-info_key', 'info_num', '-info_num'].map((sort) => ({
  prefix,
  sort,
}));
const HISTORIES = [{ key }, { prefix }, { prefix, sort: 'at', wait_ms: 1 }];
const SERIES = [{ key }, { prefix }].map((each) => ({
  ...each,
  from: new Date(Date.now() - 60_000).toISOString(),
}));

/**
 * Requests that the limited key may make, from which the forbidden ones are derived. Or `closed`
 * where it may make none, and `dataless` where the answer holds nothing of anyone's.
 */
export type Cover = Record<string, unknown>[] | 'closed' | 'dataless';

export const COVERS: Record<string, Cover> = {
  'POST /v1/num-infos': [RENAME],
  'GET /v1/num-infos': LISTS,
  'DELETE /v1/num-infos': 'closed',
  'POST /v1/num-infos/key/{key}/increment': [{ key }, { key: 'm:new', create: true, ...HOLD }],
  'GET /v1/num-infos/key/{key}': [{ key }],
  'PUT /v1/num-infos/key/{key}': [{ key, info_num: 1, ...HOLD }],
  'PATCH /v1/num-infos/key/{key}': [{ key, ...RENAME }],
  'DELETE /v1/num-infos/key/{key}': [{ key }],
  'GET /v1/num-infos/key/{key}/rank': [{ key, prefix, around: 9 }],
  'GET /v1/num-infos/key/{key}/badge.svg': [{ key }],
  'GET /v1/num-infos/sum': [{ prefix }],
  'GET /v1/num-infos/lookup': [{ key: [key] }],
  'POST /v1/num-infos/lookup': [{ key: [key] }],
  'GET /v1/num-infos/watch': [{ key: [key] }],
  'POST /v1/num-infos/watch': [{ key: [key] }],
  'POST /v1/num-infos/transactions': OPERATIONS,
  'POST /v1/num-infos/batch': OPERATIONS,
  'GET /v1/num-infos/{id}': [{ id: OWN_ID }],
  'PATCH /v1/num-infos/{id}': [{ id: OWN_ID, ...RENAME }],
  'DELETE /v1/num-infos/{id}': [{ id: OWN_ID }],
  'GET /v1/num-infos/history': HISTORIES,
  'GET /v1/num-infos/series': SERIES,
  'GET /v1/num-infos/export': [{ prefix }, { prefix, format: 'jsonl' }],
  'GET /v1/prefixes': [{ prefix }],
  'GET /v1/prefixes/{prefix}': [{ prefix }],
  'PUT /v1/prefixes/{prefix}': 'closed',
  'DELETE /v1/prefixes/{prefix}': 'closed',
  'POST /v1/locks/{name}': [{ name: 'm:free', ttl_ms: 1 }],
  'POST /v1/locks/{name}/extend': [{ name: key, token: OWN_TOKEN, ttl_ms: 1000 }],
  'POST /v1/locks/{name}/release': [{ name: key, token: OWN_TOKEN }],
  'POST /v1/limits/{name}/consume': [{ name: key, limit: 1000, window_ms: 600_000 }],
  'GET /v1/tallies/{name}': [{ name: key }],
  'PUT /v1/tallies/{name}': [{ value: 1, ...TALLY }],
  'DELETE /v1/tallies/{name}': [{ name: key }],
  'POST /v1/tallies/{name}/add': [{ amounts: [1], ...TALLY }],
  'POST /v1/tallies': TALLY_OPERATIONS,
  'POST /v1/keys': 'closed',
  'GET /v1/keys': 'closed',
  'DELETE /v1/keys/{id}': 'closed',
  'GET /v1/keys/current': 'dataless',
  'GET /v1/activity': 'closed',
  'GET /v1/activity/counters': [{ prefix }],
  'GET /v1/status': 'closed',
  'POST /v1/cache/invalidate': 'closed',
  'POST /v1/edge/poll': 'closed',
  'POST /v1/edge/leave': 'closed',
  'GET /metrics': 'closed',
  'GET /health/live': 'dataless',
  'GET /health/ready': 'dataless',

  Get: [{ info_key: key }, { id: OWN_ID }],
  Lookup: [{ key: [key] }],
  List: LISTS,
  Rank: [{ info_key: key, prefix, around: 9 }],
  Sum: [{ prefix }],
  Watch: [{ key: [key] }],
  Create: [RENAME],
  Set: [{ info_key: key, info_num: 1, ...HOLD }],
  Increment: [{ info_key: 'm:new', create: true, ...HOLD }],
  Update: [{ info_key: key }, { id: OWN_ID }].map((target) => ({
    ...target,
    new_info_key: 'm:new',
    ...HOLD,
  })),
  Delete: [{ info_key: key }, { id: OWN_ID }],
  Transact: OPERATIONS,
  Batch: OPERATIONS,
  DeleteByPrefix: 'closed',
  History: HISTORIES,
  Series: SERIES,
  GetRule: [{ prefix }],
  ListRules: [{ prefix }],
  SetRule: 'closed',
  DeleteRule: 'closed',
};
