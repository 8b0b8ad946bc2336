import { LEASE_MS, settled, testInstance } from '../../../../test/support/cache-doubles.js';

async function leased() {
  const instance = await testInstance();
  expect(instance.lease.isHeld).toBe(false);
  await instance.lease.heartbeat();
  expect(instance.lease.isHeld).toBe(true);
  return instance;
}

describe('Lease', () => {
  it('lasts from when its poll began, however late the answer comes', async () => {
    const { clock, log, follower, lease } = await leased();
    await clock.advance(100);
    const release = log.holdNextPage();
    const poll = follower.poll();
    await settled();
    await clock.advance(LEASE_MS - 1);
    release();
    await poll;
    expect(lease.isHeld).toBe(true);
    await clock.advance(1);
    expect(lease.isHeld).toBe(false);
  });

  it.each(['ms', 'wallMs'])('ends by either clock alone: %s', async (reading) => {
    const { clock, lease } = await leased();
    clock[reading] += LEASE_MS;
    expect(lease.isHeld).toBe(false);
  });

  it('is not renewed after an eviction, and returns under a new id', async () => {
    const { clock, log, follower, lease } = await leased();
    const evicted = lease.id;
    log.members.clear();
    await clock.advance(LEASE_MS);
    await follower.poll();
    expect(lease.isHeld).toBe(false);
    await lease.heartbeat();
    expect([lease.isHeld, log.members.size, log.members.has(evicted)]).toEqual([true, 1, false]);
  });

  it('is dropped before its row goes, and no poll brings it back meanwhile', async () => {
    const { bus, follower, memberTable, lease } = await leased();
    memberTable.leave = () => new Promise(() => undefined);
    bus.works = false;
    void lease.heartbeat();
    await follower.poll();
    expect(lease.isHeld).toBe(false);
  });

  it('ends at once when the server changes', async () => {
    const { identity, lease } = await leased();
    identity.emit('changed');
    expect(lease.isHeld).toBe(false);
  });
});
