import { LEASE_MS, settled, testInstance } from '../../../../test/support/cache-doubles.js';

const TAG = 7;

/** A read of what another instance has just written, while member 1 holds a lease. */
async function waiting(engine = 'mysql') {
  const instance = await testInstance(engine);
  const { log, bus, follower, settlement } = instance;
  follower.history.noteSynced(0);
  log.members.set(1, 0);
  const entry = log.commit(TAG);
  await follower.poll();
  const read = { outcome: 'waiting' };
  settlement.of([TAG]).then(
    () => (read.outcome = 'shown'),
    () => (read.outcome = 'refused'),
  );
  const hear = (said = {}) => {
    bus.emit('announcement', { member: 1, ...entry, ...said });
    return settled();
  };
  return { ...instance, entry, read, hear };
}

describe('Settlement', () => {
  it('holds up no read of other tags', async () => {
    const { settlement } = await waiting();
    expect([settlement.covers([TAG]), settlement.covers([TAG + 1])]).toEqual([false, true]);
  });

  it('waits until the members have the entry, and one knows it to be synced', async () => {
    const { entry, read, hear, clock, syncs } = await waiting();
    await hear();
    await hear({ token: entry.token + 1, synced: 1 });
    expect(read.outcome).toBe('waiting');
    await hear({ synced: 1 });
    await clock.advance(100);
    expect([read.outcome, syncs]).toEqual(['shown', []]);
  });

  it.each([
    ['resolve', 'shown'],
    ['reject', 'refused'],
  ])('syncs the database itself if nobody tells it: %s', async (end, outcome) => {
    const { read, hear, clock, syncs } = await waiting();
    await hear();
    await clock.advance(100);
    expect([read.outcome, syncs.length]).toEqual(['waiting', 1]);
    syncs[0][end](new Error('hung'));
    await settled();
    expect(read.outcome).toBe(outcome);
  });

  it('outwaits the lease of a member that stays silent', async () => {
    const { read, clock } = await waiting('sqlite');
    await clock.advance(LEASE_MS);
    expect(read.outcome).toBe('waiting');
    await clock.advance(LEASE_MS / 10 + 1);
    expect(read.outcome).toBe('shown');
  });

  it('shows nothing of a server that has been replaced', async () => {
    const { read, identity } = await waiting();
    identity.emit('changed');
    await settled();
    expect(read.outcome).toBe('refused');
  });
});
