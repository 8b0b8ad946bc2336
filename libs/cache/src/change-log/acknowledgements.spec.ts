import { LEASE_MS, settled, testInstance } from '../../../../test/support/cache-doubles.js';

/** A write that has just committed, while the members 1 and 2 hold leases. */
async function committed(prepare = (_log) => undefined) {
  const instance = await testInstance();
  const { log, bus, acknowledgements } = instance;
  log.members.set(1, 0).set(2, 0);
  prepare(log);
  const [before, entry] = [log.entries[0], log.commit(7)];
  const write = { isAcknowledged: false };
  void acknowledgements.settle().then(() => (write.isAcknowledged = true));
  await settled();
  const hear = (member, { revision, token } = entry) => {
    bus.emit('announcement', { member, revision, token });
    return settled();
  };
  return { ...instance, before, entry, write, hear };
}

describe('Acknowledgements', () => {
  it('waits until every member has applied the entry', async () => {
    const { before, write, hear } = await committed();
    await hear(1);
    await hear(2, before);
    expect(write.isAcknowledged).toBe(false);
    await hear(2);
    expect(write.isAcknowledged).toBe(true);
  });

  it('does not count the same revision of another history', async () => {
    const { entry, write, hear } = await committed();
    await hear(1);
    await hear(2, { ...entry, token: entry.token + 1 });
    expect(write.isAcknowledged).toBe(false);
  });

  it('outwaits the lease of a member that stays silent', async () => {
    const { clock, write } = await committed();
    await clock.advance(LEASE_MS);
    expect(write.isAcknowledged).toBe(false);
    await clock.advance(LEASE_MS / 10 + 1);
    expect(write.isAcknowledged).toBe(true);
  });

  it('outwaits a member that was evicted, though the rest have answered', async () => {
    const { clock, write, hear } = await committed((log) => void log.evictions++);
    await Promise.all([hear(1), hear(2)]);
    await clock.advance(LEASE_MS);
    expect(write.isAcknowledged).toBe(false);
    await clock.advance(LEASE_MS / 10 + 1);
    expect(write.isAcknowledged).toBe(true);
  });

  it('stops waiting for a member that has left', async () => {
    const { log, follower, write, hear } = await committed();
    await hear(1);
    log.members.delete(2);
    await follower.poll().then(settled);
    expect(write.isAcknowledged).toBe(true);
  });
});
