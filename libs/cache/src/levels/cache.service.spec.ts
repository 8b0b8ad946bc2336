import { LEASE_MS, settled, testInstance } from '../../../../test/support/cache-doubles.js';
import { CacheService } from './cache.service.js';
import { LaneFull } from './lane.js';
import { MemoryLevel } from './memory-level.js';

const TAG = 7;
const TTL_MS = 100_000;

/** Each load waits in `loads` until the test ends it. */
async function setUp(memoryBytes = 2 ** 20) {
  const instance = await testInstance();
  const { clock, log, follower, lease, settlement } = instance;
  const options = { ttlMs: TTL_MS, memoryBytes } as never;
  const redis = {
    entry: undefined,
    get: async () => redis.entry,
    set: (_, entry) => (redis.entry = entry),
  };
  const memory = new MemoryLevel(options, follower);
  const cache = new CacheService(
    options,
    clock as never,
    follower,
    lease,
    settlement,
    memory,
    redis as never,
  );
  const loads = [];
  const query = {
    key: 'key',
    tags: [TAG],
    load: (demand) => new Promise((resolve, reject) => loads.push({ resolve, reject, demand })),
  };
  const read = (caller?) =>
    cache.read(query, caller).then(
      ({ entry, level }) => `${entry.value} from ${level}`,
      (error) => error.code ?? error.message,
    );
  async function loaded(value) {
    const reading = read();
    await settled();
    loads.at(-1).resolve(value);
    return reading;
  }
  return { ...instance, cache, query, redis, loads, read, loaded, write: () => log.commit(TAG) };
}

describe('CacheService', () => {
  it('polls before a hit without a lease, and not with one', async () => {
    const { log, lease, read, loaded } = await setUp();
    await loaded('a');
    const pollsOfRead = async (before = log.pages) => [await read(), log.pages - before];
    expect(await pollsOfRead()).toEqual(['a from memory', 1]);
    await lease.heartbeat();
    expect(await pollsOfRead()).toEqual(['a from memory', 0]);
  });

  it.each([
    [0, true],
    [4400, false],
  ])('after %d ms, lets a refusal be held back: %s', async (waitedMs, may) => {
    const { cache, query, clock, loads } = await setUp();
    const refused = cache.read(query).catch((error) => error);
    await settled();
    await clock.advance(waitedMs);
    loads[0].reject(new LaneFull('unavailable', 'Full.'));
    expect([(await refused).code, (await refused) instanceof LaneFull]).toEqual([
      'unavailable',
      may,
    ]);
  });

  it('loads again after a write to its tag, whatever Redis holds, and after no other', async () => {
    const { log, read, loaded, write } = await setUp();
    await loaded('a');
    log.commit(TAG + 1);
    expect(await read()).toBe('a from memory');
    write();
    expect(await loaded('b')).toBe('b from database');
  });

  it.each([
    ['value', (load) => load.resolve('old'), 'old from database'],
    ['error', (load) => load.reject(new Error('old')), 'old'],
  ])('gives the %s of an overtaken load to earlier reads only', async (_, end, old) => {
    const { redis, loads, read, write } = await setUp();
    const earlier = read();
    await settled();
    write();
    const later = [read(), read()];
    await settled();
    end(loads[0]);
    await settled();
    expect([loads.length, redis.entry]).toEqual([2, undefined]);
    loads[1].resolve('new');
    expect(await Promise.all([earlier, ...later])).toEqual([
      old,
      'new from database',
      'new from database',
    ]);
  });

  it('keeps nothing of a load that began on another server', async () => {
    const { identity, follower, clock, redis, loads, read, loaded } = await setUp();
    void read();
    await settled();
    identity.emit('changed');
    await follower.poll();
    loads[0].resolve('old');
    await clock.advance(2 * LEASE_MS);
    expect([redis.entry, await loaded('new')]).toEqual([undefined, 'new from database']);
  });

  it('neither stores nor shows a load that saw a later write, until every member has that', async () => {
    const { log, bus, follower, lease, cache, query, redis, loads, read, write } = await setUp();
    await lease.heartbeat();
    log.members.set(1, 0);
    await follower.poll();
    const shown = [];
    void read().then((answer) => shown.push(answer));
    await settled();
    const entry = write();
    loads[0].resolve('new');
    await settled();
    expect([shown, redis.entry, cache.peek(query)]).toEqual([[], undefined, undefined]);
    bus.emit('announcement', { member: 1, ...entry });
    await settled();
    expect(shown).toEqual(['new from database']);
  });

  it('holds a hit for its own write, and not for those that come while it waits', async () => {
    const { log, bus, follower, lease, cache, query, read, write } = await setUp();
    await lease.heartbeat();
    log.members.set(1, 0);
    const writeThrough = async (value) => {
      const entry = write();
      await follower.poll();
      cache.put(query, value, entry);
      return entry;
    };
    const first = await writeThrough('a');
    expect(cache.peek(query)).toBeUndefined();
    const reading = read();
    await writeThrough('b');
    bus.emit('announcement', { member: 1, ...first });
    expect([await reading, cache.peek(query)]).toEqual(['a from memory', undefined]);
  });

  it('refreshes a value near the end of its time, and serves it meanwhile', async () => {
    const { clock, loads, read, loaded } = await setUp();
    await loaded('a');
    await clock.advance(TTL_MS * 0.85);
    expect(await read()).toBe('a from memory');
    await settled();
    loads[1].resolve('b');
    await settled();
    expect(await read()).toBe('b from memory');
  });

  it('leaves room for a miss, however many values are due for a refresh', async () => {
    const { cache, clock, follower, loads, query, loaded } = await setUp(2 ** 25);
    const due = Array.from({ length: 10_000 }, (_, n) => ({ ...query, key: `due-${n}` }));
    for (const each of due) cache.put(each, 'old', follower.applied);
    await clock.advance(TTL_MS * 0.85);
    expect(due.filter((each) => cache.held(each))).toHaveLength(due.length);
    expect(await loaded('a')).toBe('a from database');
    for (const load of loads) load.resolve('new');
  });

  it('wants a load until its last caller has left, and then starts anew', async () => {
    const { loads, read, loaded } = await setUp();
    const present = [true, true];
    for (const caller of [0, 1]) void read(() => present[caller]);
    await settled();
    const wantedWithout = (caller) => ((present[caller] = false), loads[0].demand.isWanted());
    expect([wantedWithout(0), wantedWithout(1)]).toEqual([true, false]);
    expect([await loaded('a'), loads.length]).toEqual(['a from database', 2]);
    loads[0].reject(new Error('abandoned'));
  });
});
