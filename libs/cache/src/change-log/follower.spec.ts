import { settled, testInstance } from '../../../../test/support/cache-doubles.js';

describe('Follower', () => {
  it('takes in every page up to the head', async () => {
    const { log, follower } = await testInstance();
    const start = follower.applied;
    for (const tag of [1, 2, 3, 4, 5]) log.commit(tag);
    await follower.poll();
    expect(follower.applied.revision).toBe(5);
    expect([5, 6].map((tag) => follower.history.isGood(start, [tag]))).toEqual([false, true]);
  });

  it('answers nobody with a poll that began before they asked, and lets them share the next', async () => {
    const { log, follower } = await testInstance();
    const release = log.holdNextPage();
    void follower.poll();
    await settled();
    log.commit(1);
    const pages = log.pages;
    const later = [follower.poll(), follower.poll()].map((poll) =>
      poll.then(() => follower.applied.revision),
    );
    release();
    expect([await Promise.all(later), log.pages - pages]).toEqual([[1, 1], 1]);
  });

  it('takes a poll that came with a commit, and lets no older one speak after it', async () => {
    const { log, follower } = await testInstance();
    log.commit(1);
    const release = log.holdNextPage();
    const older = follower.poll();
    await settled();
    const events = [];
    follower.on('applied', ({ revision }) => events.push(`applied ${revision}`));
    follower.on('polled', ({ head }) => events.push(`polled ${head}`));
    const { statement, take } = follower.attach(log.commit(2).token, { tags: [2] });
    expect(take((statement as never as () => [])())).toBe(2);
    release();
    await older;
    expect([events, follower.history.synced]).toEqual([['applied 1', 'applied 2', 'polled 2'], 2]);
  });

  it('skips a prompted poll whose revision has come by its turn', async () => {
    const { log, follower } = await testInstance();
    const { revision } = log.commit(1);
    const [release, pages] = [log.holdNextPage(), log.pages];
    follower.prompt(revision);
    await settled();
    follower.prompt(revision);
    release();
    await settled();
    expect([follower.applied.revision, log.pages - pages]).toEqual([1, 1]);
  });

  it('starts afresh when its last entry is no longer in the log', async () => {
    const { log, follower } = await testInstance();
    const lost = log.commit(1);
    await follower.poll();
    log.entries.pop();
    const other = log.commit(2);
    let resets = 0;
    await follower.on('reset', () => resets++).poll();
    const { history } = follower;
    expect([resets, history.knows(lost), history.knows(other)]).toEqual([1, false, true]);
  });

  it('drops a page that was in flight when the server changed', async () => {
    const { log, follower, identity } = await testInstance();
    const lost = log.commit(1);
    const release = log.holdNextPage();
    const poll = follower.poll();
    await settled();
    log.entries.pop();
    identity.emit('changed');
    release();
    await poll;
    expect([follower.applied.revision, follower.history.knows(lost)]).toEqual([0, false]);
  });
});
