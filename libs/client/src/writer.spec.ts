import { setImmediate as nextTurn } from 'node:timers/promises';
import * as fc from 'fast-check';
import { NumInfo } from './index.js';

/** A client whose requests wait until the test answers them. Each operation has its number as `reason`. */
function gated(options = {}) {
  const open = [];
  const sent = [];
  const fetch = (url, { body, headers, signal }) =>
    new Promise((resolve, reject) => {
      const fields = JSON.parse(body);
      const operations = fields.operations ?? [fields];
      const results = operations.map(({ reason }) => ({ name: reason }));
      const answer = () =>
        resolve(Response.json(url.includes('/batch') ? { results } : results[0]));
      const request = { url, body, headers, signal, operations, answer, resolve };
      signal.addEventListener('abort', () => reject(signal.reason));
      open.push(request);
      sent.push(request);
    });
  async function drain(pick = () => 0) {
    const answered = [];
    for (let idle = 0; idle < 3; idle++) {
      await nextTurn();
      if (open.length === 0) continue;
      answered.push(...open.splice(pick() % open.length, 1));
      answered.at(-1).answer();
      idle = -1;
    }
    return answered;
  }
  return { counters: new NumInfo({ url: 'http://test', fetch, ...options }), open, sent, drain };
}

it('keeps the order of the writes of a key, whichever request the service takes first', async () => {
  const write = fc.record({
    key: fc.constantFrom('a', 'b', 'c'),
    kind: fc.constantFrom('rise', 'fall', 'create', 'set', 'if', 'transact', 'byId'),
    hasOwnKey: fc.boolean(),
    waits: fc.boolean(),
  });
  let overtaken = 0;
  const property = fc.asyncProperty(
    fc.array(write, { maxLength: 40, size: 'max' }),
    fc.array(fc.nat(), { minLength: 40 }),
    fc.integer({ min: 1, max: 5 }),
    async (writes, picks, maxRequests) => {
      const { counters, drain } = gated({ maxRequests });
      const calls = [];
      for (const [n, { key, kind, hasOwnKey, waits }] of writes.entries()) {
        const [reason, options] = [String(n), hasOwnKey ? { idempotencyKey: `own-${n}` } : {}];
        const increment = (fields) => counters.increment(key, { ...fields, reason }, options);
        const operations = [{ op: 'delete', info_key: key, reason }];
        const call = {
          rise: () => increment({ by: n }),
          fall: () => increment({ by: -1n, min: 0 }),
          create: () => increment({ create: true }),
          if: () => increment({ if_num: 1 }),
          set: () => counters.set(key, { info_num: n, reason }, options),
          transact: () => counters.transact({ operations }, options),
          byId: () => counters.update({ id: 1 }, { reason }, options),
        };
        calls.push(call[kind]());
        if (waits) await nextTurn();
      }
      const applied = (await drain(() => picks.pop()))
        .flatMap(({ operations }) => operations)
        .map(({ reason }) => Number(reason));
      expect((await Promise.all(calls)).map(({ name }) => Number(name))).toEqual([
        ...writes.keys(),
      ]);
      expect(applied).toHaveLength(writes.length);
      for (const [at, later] of applied.entries()) {
        for (const earlier of applied.slice(at).filter((n) => n < later)) {
          const [a, b] = [writes[earlier], writes[later]];
          expect([a.kind, b.kind]).not.toContain('byId');
          if (a.key !== b.key) continue;
          overtaken++;
          expect(`${a.kind} ${b.kind}`).toMatch(/^(rise|fall|create) \1$/);
        }
      }
    },
  );
  await fc.assert(property, { seed: 1 });
  expect(overtaken).toBeGreaterThan(0);
});

it('keeps batches within both limits, and the requests in flight within theirs', async () => {
  const { counters, open, drain } = gated({ maxRequests: 3 });
  const wide = '€'.repeat(255);
  const calls = Array.from({ length: 6000 }, (_, n) =>
    n < 3000
      ? counters.increment('a', { reason: String(n) })
      : counters.increment(wide, { returns_to: wide, name: wide, reason: String(n) }),
  );
  await nextTurn();
  expect(open).toHaveLength(3);
  const requests = await drain();
  expect(requests.length).toBeLessThan(30);
  for (const { body, operations } of requests) {
    expect(Buffer.byteLength(body)).toBeLessThanOrEqual(2 ** 20);
    expect(operations.length).toBeLessThanOrEqual(1000);
  }
  expect(new Set(requests.map(({ headers }) => headers['idempotency-key'])).size).toBe(
    requests.length,
  );
  expect((await Promise.all(calls)).map(({ name }) => Number(name))).toEqual([...calls.keys()]);
});

it('keeps a burst on one key from filling the queue of the service', async () => {
  const { counters, open, drain } = gated();
  for (let n = 0; n < 64_000; n++) void counters.increment('a', { by: 0 }).catch(() => undefined);
  await nextTurn();
  expect(open).toHaveLength(8);
  expect(await drain()).toHaveLength(32);
});

it('sends equal increments as one operation, whose callers can each resend theirs', async () => {
  const { counters, open } = gated();
  const stop = new AbortController();
  const calls = Array.from({ length: 2001 }, (_, n) =>
    counters.increment('a', { by: 5 }, n === 1 ? stop : {}).catch((error) => error.request),
  );
  await nextTurn();
  stop.abort();
  expect(open.map(({ operations }) => operations[0].times)).toEqual([2000, undefined]);
  const answer = () => Response.json({ results: [{ info_num: '10000' }] });
  open[0].resolve(answer());
  open[1].answer();
  const [first, request, third] = await Promise.all(calls);
  const resent = counters.resend(JSON.parse(JSON.stringify(request)));
  await nextTurn();
  open[2].resolve(answer());
  expect([first, await resent, third].map(({ info_num }) => info_num)).toEqual([5n, 10n, 15n]);
});

it('sends the fields as they were at the call, and a write with its own key alone', async () => {
  const { counters, drain } = gated();
  const fields = { by: 1 };
  for (; fields.by < 3; fields.by++) void counters.increment('a', fields);
  void counters.increment('a', fields, { idempotencyKey: 'order-1' });
  const [batch, own] = await drain();
  expect(batch.operations.map(({ by }) => by)).toEqual([1, 2]);
  expect(own).toMatchObject({ body: '{"by":3}', headers: { 'idempotency-key': 'order-1' } });
});

it('leaves out a write that is aborted in time, and goes on for the others after a late abort', async () => {
  const { counters, open, drain } = gated();
  const [early, late] = [new AbortController(), new AbortController()];
  const calls = Promise.allSettled([
    counters.increment('a', { reason: 'early' }, { signal: early.signal }),
    counters.increment('a', { reason: 'late' }, { signal: late.signal }),
    counters.increment('a', { reason: 'kept' }),
    counters.create({ info_key: 'a' }, { signal: early.signal }),
  ]);
  early.abort('enough');
  await nextTurn();
  late.abort();
  expect(open[0].signal.aborted).toBe(false);
  const requests = await drain();
  expect(requests.flatMap((each) => each.operations).map((each) => each.reason)).toEqual([
    'late',
    'kept',
  ]);
  const unsent = { code: 'aborted', mayHaveApplied: false, cause: 'enough', request: undefined };
  expect(await calls).toMatchObject([
    { reason: unsent },
    { reason: { code: 'aborted', mayHaveApplied: true, request: { index: 0 } } },
    { value: { name: 'kept' } },
    { reason: unsent },
  ]);
});

it('never calls a write unapplied while a caller who aborted could resend its batch', async () => {
  const { counters, open, sent } = gated();
  const stop = new AbortController();
  const calls = Promise.allSettled([counters.increment('a', {}, stop), counters.increment('b')]);
  await nextTurn();
  stop.abort();
  open.pop().resolve(new Response('Too large', { status: 413 }));
  expect(await calls).toMatchObject(
    [0, 1].map((index) => ({ reason: { mayHaveApplied: true, request: { index } } })),
  );
  expect(sent).toHaveLength(1);
});

it('drops a request when none of its callers is left', async () => {
  const { counters, open } = gated();
  const all = new AbortController();
  const calls = Promise.allSettled(['a', 'b'].map((key) => counters.increment(key, {}, all)));
  await nextTurn();
  all.abort();
  await calls;
  expect(open.map(({ signal }) => signal.aborted)).toEqual([true]);
});

it('ends the wait of a queued write at its deadline', async () => {
  const { counters, sent } = gated({ deadlineMs: 100, maxRequests: 1 });
  const calls = Array.from({ length: 200 }, (_, n) => counters.create({ info_key: `k${n}` }));
  const errors = (await Promise.allSettled(calls)).map(({ reason }) => reason);
  expect(errors.every(({ code }) => code === 'timeout')).toBe(true);
  expect(errors.filter((error) => error.mayHaveApplied)).toHaveLength(sent.length);
  expect(sent.length).toBeLessThan(200);
});

it('sends each write alone when a proxy refuses the batch', async () => {
  const { counters, open, drain } = gated();
  const calls = Promise.all(['a', 'b'].map((key) => counters.increment(key, { reason: key })));
  await nextTurn();
  open.pop().resolve(new Response('Too large', { status: 413 }));
  expect(await drain()).toHaveLength(2);
  expect(await calls).toEqual([{ name: 'a' }, { name: 'b' }]);
});
