import { LockWaiters } from './lock-waiters.js';

const LONG = { waitMs: 60_000 };
const never = () => Promise.resolve(undefined);

it('lets only the first of a line try, in order of arrival', async () => {
  const room = new LockWaiters();
  const tries: string[] = [];
  const succeedSecondTime = (who: string) => async () =>
    tries.push(who) % 2 === 0 ? who : undefined;
  const waits = ['a', 'b', 'c'].map((who) => room.retry('n', LONG, succeedSecondTime(who)));
  expect(await Promise.all(waits)).toEqual(['a', 'b', 'c']);
  expect(tries.join('')).toBe('aabbcc');
  expect(room.hasLine('n')).toBe(false);
});

it('refuses past its capacity, and frees the place of one who gives up', async () => {
  const room = new LockWaiters(1);
  const client = new AbortController();
  const waiting = room.retry('n', { ...LONG, signal: client.signal }, never);
  await expect(room.retry('m', LONG, never)).rejects.toMatchObject({ code: 'not_applied' });
  client.abort();
  expect(await waiting).toBeUndefined();
  expect(await room.retry('m', LONG, async () => 'in')).toBe('in');
});

it('ends a wait at its own deadline, and all waits when it closes', async () => {
  const room = new LockWaiters();
  const first = room.retry('n', LONG, never);
  expect(await room.retry('n', { waitMs: 20 }, never)).toBeUndefined();
  room.close();
  await expect(first).rejects.toThrow('stopping');
});
