import { EntitiesModule, NumInfo } from '../../../src/index.js';
import { eventually, stacks } from '../../support/index.js';
import { host, hostPair, latch, type Host } from './host.js';
import { Book, library, restock, Shelf } from './library.js';

const BOOKS = { entities: [Book] };

describe.each(stacks)('EntityCache.wrap on $name', (stack) => {
  let env, a: Host, b: Host;

  const book = ({ source }: Host) => source.manager.findOneBy(Book, { id: 1 });
  const setCopies = (copies) => a.source.manager.update(Book, 1, { copies });
  /** What another instance reads once Redis has the key. A loader that throws caches nothing. */
  const fromRedis = (at: Host, key) =>
    eventually(() => at.cache.wrap(key, BOOKS, () => Promise.reject(new Error('not in Redis'))));

  beforeAll(async () => {
    env = await stack.create();
    [a, b] = await hostPair(env, { imports: library });
  });
  beforeEach(() => restock(a));

  it('loads once for many callers, and gives each its own entity', async () => {
    let loads = 0;
    let original;
    const read = () =>
      a.cache.wrap('own', BOOKS, async () => (loads++, (original = await book(a))));
    const copies = await Promise.all(Array.from({ length: 50 }, read));
    expect([loads, new Set(copies).size]).toEqual([1, 50]);
    original.copies = copies[0].copies = 99;
    expect(await read()).toBeInstanceOf(Book);
    expect((await read()).copies).toBe(1);
  });

  it('keeps versions apart, and expires a value at its ttl', async () => {
    expect(await a.cache.wrap('v', { ...BOOKS, version: 1 }, () => 'old')).toBe('old');
    expect(await a.cache.wrap('v', { ...BOOKS, version: 2 }, () => 'new')).toBe('new');
    let loads = 0;
    await eventually(
      async () => (await a.cache.wrap('brief', { ...BOOKS, ttl: 30 }, () => ++loads)) > 1,
    );
  });

  it('does not keep a value that a write overtook', async () => {
    const [loaded, ending] = [latch(), latch()];
    const slow = b.cache.wrap('race', BOOKS, async () => {
      const old = await book(b);
      loaded.open();
      await ending.opened;
      return old;
    });
    await loaded.opened;
    await setCopies(2);
    const later = b.cache.wrap('race', BOOKS, () => book(b));
    setTimeout(ending.open, 50);
    expect([(await slow).copies, (await later).copies]).toEqual([1, 2]);
  });

  it('does not pass on an error that a write overtook', async () => {
    const [loading, ending] = [latch(), latch()];
    const slow = b.cache.wrap('late', BOOKS, async () => {
      loading.open();
      await ending.opened;
      throw new Error('sold out');
    });
    await loading.opened;
    await setCopies(2);
    const later = b.cache.wrap('late', BOOKS, () => book(b));
    setTimeout(ending.open, 50);
    await expect(slow).rejects.toThrow('sold out');
    expect((await later).copies).toBe(2);
  });

  it('reads past the cache inside a transaction, and keeps nothing of it', async () => {
    const read = async (manager) =>
      (await a.cache.wrap('tx', BOOKS, () => manager.findOneBy(Book, { id: 1 }))).copies;
    expect(await read(a.source.manager)).toBe(1);
    const attempt = a.source.transaction(async (manager) => {
      await manager.update(Book, 1, { copies: 9 });
      throw new Error(`saw ${await read(manager)}`);
    });
    await expect(attempt).rejects.toThrow('saw 9');
    expect(await read(a.source.manager)).toBe(1);
  });

  it("refuses a loader that reads through a query runner's transaction", async () => {
    const runner = a.source.createQueryRunner();
    await runner.startTransaction();
    const read = a.cache.wrap('runner', BOOKS, () => runner.manager.find(Book));
    await expect(read).rejects.toThrow('must not read through a transaction');
    await runner.release();
  });

  it('lets a loader have a transaction of its own', async () => {
    const load = () => a.source.transaction((manager) => manager.count(Book));
    expect(await a.cache.wrap('snapshot', BOOKS, load)).toBe(1);
  });

  it('refuses what would go stale or cannot be copied', async () => {
    const { manager } = a.source;
    const refusals: [object, () => unknown, string][] = [
      [{ entities: [Shelf] }, () => 1, 'EntitiesModule.forFeature([Shelf])'],
      [{}, () => 1, 'needs "entities" or "tags"'],
      [{ ...BOOKS, ttl: 0 }, () => 1, 'at least 1 millisecond'],
      [BOOKS, () => manager.find(Book, { relations: { genres: true } }), 'read the table genre'],
      [BOOKS, () => a.counters.get('a'), 'read the table num_info'],
      [BOOKS, () => a.cache.wrap('in', { entities: [NumInfo] }, () => 1), 'the table num_info'],
      [BOOKS, () => a.cache.wrap('in', { tags: ['t'] }, () => 1), 'those tags too'],
      [BOOKS, () => manager.delete(Book, 1), 'must not write'],
      [BOOKS, () => a.counters.increment('a'), 'must not write'],
      [BOOKS, () => manager.transaction('READ UNCOMMITTED', async () => 1), 'uncommitted'],
      [BOOKS, () => ({ later: Promise.resolve() }), 'cannot hold a Promise'],
    ];
    for (const [options, loader, advice] of refusals) {
      await expect(a.cache.wrap('refused', options, loader)).rejects.toThrow(advice);
    }
  });

  it('follows counters, whichever way they are written', async () => {
    const count = () =>
      b.cache.wrap('counters', { entities: [NumInfo] }, () => b.source.manager.count(NumInfo));
    expect(await count()).toBe(0);
    await a.counters.create({ info_key: 'a:b:c' });
    expect(await count()).toBe(1);
    await a.source.manager.insert(NumInfo, { info_key: 'd' });
    expect(await count()).toBe(2);
  });

  it('invalidates by tag alone, at once or with a commit', async () => {
    const copies = async () =>
      (await b.cache.wrap('tagged', { tags: ['book:1'] }, () => book(b))).copies;
    expect(await copies()).toBe(1);
    await setCopies(2);
    await a.cache.invalidate(['book:2']);
    expect(await copies()).toBe(1);
    await a.cache.invalidate(['book:1']);
    expect(await copies()).toBe(2);
    await a.source.transaction(async (manager) => {
      await manager.update(Book, 1, { copies: 3 });
      await expect(a.cache.invalidate(['book:1'])).rejects.toThrow("transaction's manager");
      await a.cache.invalidate(['book:1'], manager);
    });
    expect(await copies()).toBe(3);
  });

  if (stack.engine !== 'sqlite') {
    it('passes dates, bigints and entities through Redis', async () => {
      const value = {
        at: new Date(5),
        big: 2n ** 63n,
        text: new Date(5).toISOString(),
        book: await book(a),
      };
      await a.cache.wrap('types', BOOKS, () => value);
      expect(await fromRedis(b, 'types')).toStrictEqual(value);
    });

    it('never gives another instance a class that it would not know', async () => {
      class Summary {}
      await a.cache.wrap('class', BOOKS, () => new Summary());
      await a.cache.wrap('after', BOOKS, () => 1);
      await fromRedis(b, 'after');
      expect(await b.cache.wrap('class', BOOKS, () => 'loaded')).toBe('loaded');
      expect(await a.cache.wrap('class', BOOKS, () => 'loaded')).toBeInstanceOf(Summary);
    });
  }

  it('shares nothing across a migration, and drops what it may have changed', async () => {
    class Restock {
      name = 'Restock1799020900000';
      up = (runner) => runner.query('UPDATE book SET copies = 50');
      down = this.up;
    }
    const copies = async () => (await a.cache.wrap('row', BOOKS, () => book(a))).copies;
    expect(await copies()).toBe(1);
    const migrating = EntitiesModule.forFeature([], { migrations: [Restock] });
    const next = await host(env, { imports: [...library, migrating] });
    expect(await copies()).toBe(50);

    await a.cache.wrap('shape', BOOKS, () => 'old');
    if (env.REDIS_URL) expect(await fromRedis(b, 'shape')).toBe('old');
    expect(await next.cache.wrap('shape', BOOKS, () => 'new')).toBe('new');
  });
});
