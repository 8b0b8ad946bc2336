import { setImmediate as nextTurn } from 'node:timers/promises';
import * as fc from 'fast-check';
import { NumInfo } from './index.js';

const counterOf = (info_key) => (info_key.startsWith('none') ? null : { info_key, info_num: '1' });
const refusal = (status, code) =>
  Response.json(
    { status, code, detail: code },
    { status, headers: { 'content-type': 'application/problem+json' } },
  );

/** A client of a service that has every counter but `none*`, and forbids `secret`. */
function served(gate = async () => undefined) {
  const sent = [];
  async function fetch(url, { method, body, signal }) {
    const keys = body ? JSON.parse(body).key : [/key\/(.*)\?/.exec(url)[1]];
    sent.push({ method, keys, signal });
    await gate();
    if (keys.includes('secret')) return refusal(403, 'forbidden');
    const items = keys.map(counterOf);
    if (body) return Response.json({ items });
    return items[0] ? Response.json(items[0]) : refusal(404, 'not_found');
  }
  return { sent, counters: new NumInfo({ url: 'http://test', fetch }) };
}

it('gives each read of a turn what it would get alone', async () => {
  const keys = fc.array(fc.constantFrom('a', 'b', 'c', 'none', 'secret', '..'), { size: 'small' });
  const property = fc.asyncProperty(keys, async (keys) => {
    const { counters } = served();
    const read = (key) => counters.get(key).catch(({ code }) => code);
    const alone = [];
    for (const key of keys) alone.push(await read(key));
    expect(await Promise.all(keys.map(read))).toEqual(alone);
  });
  await fc.assert(property, { seed: 1 });
});

it('asks once for each key, 100 to a request, and shares no object between callers', async () => {
  const { counters, sent } = served();
  const keys = Array.from({ length: 101 }, (_, n) => `key-${n}`);
  const found = await Promise.all([keys[0], ...keys].map((key) => counters.get(key)));
  expect(found.map(({ info_key }) => info_key)).toEqual([keys[0], ...keys]);
  expect(found[0]).not.toBe(found[1]);
  expect(sent).toMatchObject([
    { method: 'POST', keys: keys.slice(0, 100) },
    { method: 'GET', keys: keys.slice(100) },
  ]);
});

it('joins no read to a request that was sent before it began', async () => {
  const { promise, resolve } = Promise.withResolvers();
  const { counters, sent } = served(() => promise);
  const first = counters.get('a');
  await nextTurn();
  const second = counters.get('a');
  resolve();
  await Promise.all([first, second]);
  expect(sent).toHaveLength(2);
});

it('ends only the call that aborts, and the request once all have', async () => {
  const { promise, resolve } = Promise.withResolvers();
  const { counters, sent } = served(() => promise);
  const [left, leaving] = [new AbortController(), new AbortController()];
  const shared = [counters.get('a', left), counters.get('b')];
  await nextTurn();
  const deserted = [counters.get('a', leaving), counters.get('b', leaving)];
  const results = Promise.allSettled([...shared, ...deserted]);
  await nextTurn();
  left.abort();
  leaving.abort();
  expect(sent.map(({ signal }) => signal.aborted)).toEqual([false, true]);
  resolve();
  const aborted = { reason: { code: 'aborted' } };
  expect(await results).toMatchObject([aborted, { value: { info_key: 'b' } }, aborted, aborted]);
});

it('serves a read that follows an aborted one in its turn', async () => {
  const { counters } = served();
  const left = new AbortController();
  const first = counters.get('a', left).catch(({ code }) => code);
  left.abort();
  expect(await counters.get('a')).toMatchObject({ info_key: 'a' });
  expect(await first).toBe('aborted');
});

it('does not take a short answer for missing counters', async () => {
  const fetch = async () => Response.json({ items: [] });
  const counters = new NumInfo({ url: 'http://test', fetch, deadlineMs: 2000 });
  const failed = { reason: { code: 'bad_response' } };
  const reads = [counters.get('a'), counters.get('b')];
  expect(await Promise.allSettled(reads)).toMatchObject([failed, failed]);
});
