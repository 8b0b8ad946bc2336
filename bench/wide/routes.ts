import {
  byKey,
  COUNTERS,
  each,
  FIRST_SERIAL,
  get,
  increment,
  post,
  read,
  SERIAL,
  type Call,
} from '../loads.js';
import type { Stores } from '../machine.js';
import { loop, wrk, type Trial } from '../measure.js';
import { printTable } from '../report.js';
import { insert } from '../seed.js';
import { invalidate, startSeeded, type Server } from '../servers.js';
import { addMeter, measureEach, METER, MONTH_AGO, timing } from './shared.js';

const DELETES_PER_SECOND = 20_000;
const TTL = { ttl_ms: 60_000 };

const call = (method: string, path: string, body?: unknown): Call => ({ method, path, body });
const many = (make: (n: number) => Call) => each(1000, make);
const transfer = (n: number) => ({
  operations: [1, -1].map((by) => ({ op: 'increment', info_key: `key-${n + by + 1}`, by })),
});

const sent: Record<string, Call[]> = {
  'read by key': many(read),
  'read by id': many((n) => get(`${COUNTERS}/${n}`)),
  'read, 304': many((n) => ({ ...read(n), headers: { 'If-None-Match': '*' } })),
  'list 100': [get(COUNTERS)],
  'list top 10': [get(`${COUNTERS}?prefix=key-&sort=-info_num&limit=10`)],
  rank: each(100, (n) => get(`${byKey(n)}/rank?prefix=key-&around=2`)),
  sum: [get(`${COUNTERS}/sum?prefix=key-`)],
  'lookup 10': many((n) =>
    get(`${COUNTERS}/lookup?${each(10, (k) => `key=key-${n + k}`).join('&')}`),
  ),
  badge: many((n) => get(`${byKey(n)}/badge.svg`)),
  increment: many(increment),
  put: many((n) => call('PUT', byKey(n), { info_num: SERIAL })),
  'patch by key': many((n) => call('PATCH', byKey(n), { info_num: SERIAL })),
  'patch by id': many((n) => call('PATCH', `${COUNTERS}/${n}`, { info_num: SERIAL })),
  'transaction of 2': many((n) => post(`${COUNTERS}/transactions`, transfer(n))),
  'delete by id': [call('DELETE', `${COUNTERS}/${SERIAL}`)],
  'delete by key': [call('DELETE', `${COUNTERS}/key/gone-${SERIAL}`)],
  'delete by prefix': [call('DELETE', `${COUNTERS}?prefix=old-${SERIAL}`)],
  create: [post(COUNTERS, { info_key: `new-${SERIAL}` })],
  'batch of 100': many((n) =>
    post(`${COUNTERS}/batch`, {
      operations: each(100, (k) => ({ op: 'increment', info_key: `key-${n + k}` })),
    }),
  ),
  'create a hold': [
    post(COUNTERS, { info_key: `held-${SERIAL}`, ttl_ms: 3_600_000, returns_to: 'key-1' }),
  ],
  'history of 100': [get(`${COUNTERS}/history?key=${METER}`)],
  'series of 30 days': [get(`${COUNTERS}/series?key=${METER}&from=${MONTH_AGO}`)],
  'read a rule': [get(`/v1/prefixes/${METER}`)],
  'lock acquire': [post(`/v1/locks/${SERIAL}`, TTL)],
  'limit consume': many((n) => post(`/v1/limits/${n}/consume`, { limit: 1e6, window_ms: 60_000 })),
  'tally put': many((n) => call('PUT', `/v1/tallies/${n}`, { value: 1, ...TTL })),
  'tally add': many((n) => post(`/v1/tallies/${n}/add`, { amounts: [1, 2, 3], ...TTL })),
  'tally get': many((n) => get(`/v1/tallies/${n}`)),
  'tally batch of 10': many((n) =>
    post('/v1/tallies', { operations: each(10, () => ({ op: 'get', name: `${n}` })) }),
  ),
  ...Object.fromEntries(
    ['/health/live', '/health/ready', '/v1/status', '/metrics'].map((path) => [path, [get(path)]]),
  ),
};

/** Exchanges in which a request needs an earlier answer, which wrk cannot give it. */
function conversations(server: Server): Record<string, Trial> {
  async function send(method: string, path: string, body?: unknown) {
    const reply = await server.http.request(method, path, body);
    if (reply.status >= 400) throw new Error(reply.text);
    return reply.body as { token?: string };
  }
  return {
    'lock acquire + extend + release (Node client)': loop(server.pids, async (n) => {
      const { token } = await send('POST', `/v1/locks/held-${n}`, TTL);
      await send('POST', `/v1/locks/held-${n}/extend`, { token, ...TTL });
      await send('POST', `/v1/locks/held-${n}/release`, { token });
    }),
    'tally put + delete (Node client)': loop(server.pids, async (n) => {
      await send('PUT', `/v1/tallies/brief-${n}`, { value: 1, ...TTL });
      await send('DELETE', `/v1/tallies/brief-${n}`);
    }),
    'watch, to the first event (Node client)': loop(server.pids, async (n) => {
      const stream = await server.http.open('GET', `${COUNTERS}/watch?key=key-${1 + (n % 1000)}`);
      for await (const chunk of stream) if (String(chunk).includes('data:')) return;
      throw new Error('The stream ended without an event');
    }),
  };
}

export async function routes(stores: Stores) {
  const env = await stores.create();
  const server = await startSeeded(env, 10_000);
  const doomed = DELETES_PER_SECOND * (timing['warm-up'] + timing.rounds * timing.seconds);
  for (const [index, prefix] of ['id', 'gone', 'old'].entries()) {
    const first = FIRST_SERIAL + index * doomed;
    const key = `CONCAT('${prefix}-', seq - ${index * doomed})`;
    await insert(env.DATABASE_URL, first, first + doomed - 1, key);
  }
  await invalidate(server);
  await addMeter(server);
  printTable('REST routes, with reads cached', [
    ...(await measureEach(sent, (calls) => wrk(server, calls))),
    ...(await measureEach(conversations(server), (trial) => trial)),
  ]);
  await server.stop();
}
