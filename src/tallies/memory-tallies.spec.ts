import { jest } from '@jest/globals';
import { MemoryTallies } from './memory-tallies.js';

afterEach(() => jest.useRealTimers());

it('drops no live tally when full, and reuses the room of expired ones', async () => {
  // lru-cache takes a time of 0 for none.
  jest.useFakeTimers().advanceTimersByTime(1);
  const store = new MemoryTallies(2);
  const add = async (name: string, ttl_ms = 60_000) =>
    (await store.run([{ op: 'add', name, amounts: [1n], ttl_ms, renew: false }]))[0];

  await add('long');
  await add('brief', 1000);
  expect(await add('new')).toEqual({ verdict: 'not_stored' });
  expect((await add('brief')).tally?.value).toBe(2n);
  jest.advanceTimersByTime(1001);
  expect((await add('new')).verdict).toBe('created');
  expect((await add('long')).tally).toEqual({ value: 2n, ttl_ms: 58_999 });
});
