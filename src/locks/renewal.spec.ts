import { jest } from '@jest/globals';
import { Problem } from '#cache';
import { Renewal } from './renewal.js';

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

const renewal = (extend: () => Promise<unknown>) => new Renewal(1000, performance.now(), extend);

it('rides out failures that leave time for another try', async () => {
  let calls = 0;
  const { signal } = renewal(async () => {
    if (++calls % 3 !== 0) throw new Problem('not_applied', '');
  });
  await jest.advanceTimersByTimeAsync(10_000);
  expect(signal.aborted).toBe(false);
});

it('aborts before the lock expires when the database is silent', async () => {
  const { signal } = renewal(() => new Promise(() => undefined));
  await jest.advanceTimersByTimeAsync(999);
  expect(signal.reason).toMatchObject({ code: 'lock_not_held' });
});

it('counts an extension from when it was asked for, not from its answer', async () => {
  const answers = [() => new Promise((resolve) => setTimeout(resolve, 600))];
  const { signal } = renewal(() => answers.pop()?.() ?? Promise.reject(new Error()));
  await jest.advanceTimersByTimeAsync(1100);
  expect(signal.aborted).toBe(false);
  await jest.advanceTimersByTimeAsync(149);
  expect(signal.aborted).toBe(true);
});

it('aborts at the first refusal', async () => {
  const { signal } = renewal(() => Promise.reject(new Problem('lock_not_held', '')));
  await jest.advanceTimersByTimeAsync(250);
  expect(signal.aborted).toBe(true);
});

it('notices an expiry that a blocked thread slept through', () => {
  const held = renewal(() => Promise.resolve());
  const clock = jest.spyOn(performance, 'now').mockReturnValue(performance.now() + 1000);
  held.stop();
  clock.mockRestore();
  expect(held.signal.aborted).toBe(true);
  expect(jest.getTimerCount()).toBe(0);
});
