import { setImmediate as nextTurn } from 'node:timers/promises';
import { jest } from '@jest/globals';
import { NumInfo } from './index.js';
import { backoffMs, retryAfterMs } from './retry.js';

const problem =
  (status, code, headers = {}) =>
  () =>
    Response.json(
      { status, code, detail: code },
      { status, headers: { 'content-type': 'application/problem+json', ...headers } },
    );
const broken = (code) => () => Promise.reject(new TypeError('fetch failed', { cause: { code } }));
const silence = ({ signal }) =>
  new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
const ok = () => Response.json({ info_num: '1', value: '1' });

/** The last answer is repeated. */
function scripted(answers, options = {}) {
  const sent = [];
  const fetch = async (url, init) => {
    sent.push({ url, body: init.body, headers: init.headers });
    return (answers[sent.length - 1] ?? answers.at(-1))(init);
  };
  return { sent, counters: new NumInfo({ url: 'http://test', attemptMs: 50, fetch, ...options }) };
}

afterEach(() => jest.useRealTimers());

const HARMLESS = {
  not_applied: problem(503, 'not_applied'),
  rate_limited: problem(429, 'rate_limited'),
  'a refused connection': broken('ECONNREFUSED'),
};
const DOUBTFUL = {
  outcome_unknown: problem(503, 'outcome_unknown'),
  internal: problem(500, 'internal'),
  "a proxy's 502": () => new Response('Bad Gateway', { status: 502 }),
  'a reset': broken('ECONNRESET'),
  'half an answer': () =>
    new Response(new ReadableStream({ pull: (body) => body.error(new TypeError('terminated')) })),
  silence,
};
const UNKEYED = [
  (counters) => counters.tallies.add('a', { amounts: [1], ttl_ms: 1 }),
  (counters) => counters.tallies.set('a', { value: 1, ttl_ms: 1 }),
  (counters) => counters.tallies.delete('a'),
  (counters) => counters.tallies.batch({ operations: [] }),
  (counters) => counters.keys.create({ name: 'a', scope: 'read' }),
  (counters) => counters.keys.revoke('a'),
  (counters) => counters.rules.set('a:', { min: 0 }),
  (counters) => counters.rules.delete('a:'),
];

it.each(Object.entries({ ...HARMLESS, ...DOUBTFUL }))(
  'repeats a keyed write byte for byte, and a read, after %s',
  async (_, failure) => {
    const { counters, sent } = scripted([failure, ok, failure, ok]);
    expect(await counters.increment('a')).toMatchObject({ info_num: 1n });
    expect(sent).toEqual([sent[0], sent[0]]);
    expect(sent[0].headers['idempotency-key']).toBeTruthy();
    expect(await counters.get('a')).toMatchObject({ info_num: 1n });
  },
);

it.each(Object.entries(HARMLESS))('repeats a write with no key after %s', async (_, failure) => {
  const { counters, sent } = scripted([failure, ok]);
  await UNKEYED[0](counters);
  expect(sent).toHaveLength(2);
});

it.each(Object.entries(DOUBTFUL))(
  'never repeats a write with no key after %s',
  async (_, failure) => {
    const { counters, sent } = scripted([failure]);
    for (const { reason } of await Promise.allSettled(UNKEYED.map((write) => write(counters)))) {
      expect(reason).toMatchObject({ mayHaveApplied: true, request: undefined });
    }
    expect(sent).toHaveLength(UNKEYED.length);
  },
);

it.each([
  [[HARMLESS.not_applied], 'not_applied', false],
  [[DOUBTFUL['a reset'], HARMLESS.not_applied], 'not_applied', true],
  [[DOUBTFUL['a reset'], problem(401, 'unauthorized')], 'unauthorized', true],
  [[DOUBTFUL['a reset'], problem(409, 'out_of_bounds')], 'out_of_bounds', false],
  [[() => new Response('<html>Sign in')], 'bad_response', true],
  [[() => Response.redirect('http://test/elsewhere', 301)], 'bad_response', true],
])('says whether a write may have been applied (%#)', async (answers, code, mayHaveApplied) => {
  const { counters } = scripted(answers, { deadlineMs: 400 });
  // On a real clock, a busy machine could use up the deadline before the last answer.
  jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask'] });
  const failing = counters.increment('a').catch((error) => error);
  await nextTurn();
  await jest.runAllTimersAsync();
  const error = await failing;
  expect(error).toMatchObject({ code, mayHaveApplied });
  expect(error.request !== undefined).toBe(mayHaveApplied);
});

it('waits for Retry-After, and gives up at once if that is past the deadline', async () => {
  const patient = scripted([problem(429, 'rate_limited', { 'retry-after': '1' }), ok]);
  const began = performance.now();
  await patient.counters.increment('a');
  expect(performance.now() - began).toBeGreaterThan(990);

  const { counters, sent } = scripted([problem(429, 'rate_limited', { 'retry-after': '3600' })]);
  await expect(counters.increment('a')).rejects.toMatchObject({ code: 'rate_limited' });
  expect(sent).toHaveLength(1);
});

it.each([
  ['connection_failed', (body) => body.error(new TypeError('terminated'))],
  ['timeout', () => new Promise(() => undefined)],
])('throws %s when an export breaks off, and does not start it again', async (code, pull) => {
  const start = (body) => body.enqueue(Buffer.from('info_key,info_num\n'));
  const half = () => new Response(new ReadableStream({ start, pull }));
  const { counters, sent } = scripted([half], { silenceMs: 20 });
  await expect(Array.fromAsync(counters.export())).rejects.toMatchObject({ code });
  expect(sent).toHaveLength(1);
});

it('reads Retry-After in both forms, and bounds the backoff', () => {
  expect([null, '2', 'soon', '-1'].map(retryAfterMs)).toEqual([0, 2000, 0, 0]);
  expect(retryAfterMs(new Date(Date.now() + 60_000).toUTCString())).toBeGreaterThan(50_000);
  expect(backoffMs(5000)).toBeLessThanOrEqual(2000);
});

it.each([
  [{ url: 'localhost:9888' }, 'url'],
  [{ url: undefined }, 'url'],
  [{ url: 'http://user:secret@test' }, 'url'],
  [{ apiKey: 'a\nb' }, 'apiKey'],
  [{ deadlineMs: NaN }, 'deadlineMs'],
  [{ maxRequests: 0 }, 'maxRequests'],
])('refuses the options %j', (options, field) => {
  expect(() => new NumInfo({ url: 'http://test', ...options })).toThrow(`${field} must be`);
});

it('takes a URL and a key as they are pasted', async () => {
  const { counters, sent } = scripted([ok], { url: ' http://test/counters/ ', apiKey: 'secret\n' });
  await counters.get('a/b');
  expect(sent[0]).toMatchObject({
    url: 'http://test/counters/v1/num-infos/key/a%2Fb?int64=string',
    headers: { authorization: 'Bearer secret' },
  });
});
