import { EntitiesModule, NumInfo } from '../../../src/index.js';
import { eventually, stacks } from '../../support/index.js';
import { host, hostPair, latch, type Host } from './host.js';
import { Book, Genre, library, restock } from './library.js';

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

  it("keeps nothing that was read through a query runner's transaction", async () => {
    const read = (manager) => a.cache.wrap('runner', () => manager.count(Book));
    const runner = a.source.createQueryRunner();
    await runner.startTransaction();
    await runner.manager.insert(Book, { id: 2 });
    expect([await read(runner.manager), await read(a.source.manager)]).toEqual([2, 1]);
    await runner.release();
  });

  it('lets a loader have a transaction of its own', async () => {
    const load = () => a.source.transaction((manager) => manager.count(Book));
    expect(await a.cache.wrap('snapshot', BOOKS, load)).toBe(1);
  });

  const UNCACHED: Record<string, (at: Host) => unknown> = {
    'reads nothing': () => 1,
    'reads an unregistered table': ({ source }) => source.query('SELECT 1 FROM book, shelf'),
    'reads the time': ({ source }) => source.query('SELECT CURRENT_TIMESTAMP FROM book'),
    'reads another DataSource': (at) =>
      book(at).then(() => at.app.get('readsDataSource').query('SELECT 1')),
    'writes a row': (at) => book(at).then(() => at.source.query('DELETE FROM note')),
    'writes a counter': (at) => book(at).then(() => at.counters.set('written', { info_num: 1 })),
    'reads uncommitted rows': ({ source }) =>
      source.transaction('READ UNCOMMITTED', (manager) => manager.count(Book)),
    'swallows a failed query': (at) => at.source.query('SELECT no FROM book').catch(() => book(at)),
    'returns a promise': (at) => book(at).then(() => ({ later: Promise.resolve() })),
    'wraps such a loader': (at) => book(at).then(() => at.cache.wrap('inner', () => 1)),
  };

  it.each(Object.keys(UNCACHED))('runs a loader that %s once for each caller', async (name) => {
    let runs = 0;
    const read = () => a.cache.wrap(name, () => (runs++, UNCACHED[name](a)));
    await Promise.all([read(), read(), read()]);
    await read();
    expect(runs).toBe(4);
  });

  it.each([
    ['nothing', {}],
    ['another entity', { entities: [Genre] }],
    ['tags beside an entity', { entities: [Genre], tags: ['t'] }],
  ])('depends on what is read, where the options list %s', async (name, options) => {
    let runs = 0;
    const read = () =>
      b.cache.wrap(name, options, async () => {
        runs++;
        const { copies } = await b.cache.wrap('nested', () => book(b));
        return [copies, (await b.counters.get(name))?.info_num];
      });
    expect([await read(), await read(), runs]).toEqual([[1, undefined], [1, undefined], 1]);
    await setCopies(2);
    expect(await read()).toEqual([2, undefined]);
    await a.counters.set(name, { info_num: 3 });
    expect(await read()).toEqual([2, 3n]);
    await a.counters.set('unrelated', { info_num: runs });
    await a.source.manager.insert(Book, { id: 2 });
    await a.source.manager.update(Book, 2, { copies: 5 });
    expect([await read(), runs]).toEqual([[2, 3n], 3]);
  });

  it('refuses a ttl that is none', async () => {
    await expect(a.cache.wrap('ttl', { ttl: 0 }, () => 1)).rejects.toThrow(
      'at least 1 millisecond',
    );
  });

  it('follows counters, whichever way they are written', async () => {
    const count = () =>
      b.cache.wrap('counters', { entities: [NumInfo] }, () => b.source.manager.count(NumInfo));
    const before = await count();
    await a.counters.create({ info_key: 'a:b:c' });
    expect(await count()).toBe(before + 1);
    await a.source.manager.insert(NumInfo, { info_key: 'd' });
    expect(await count()).toBe(before + 2);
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
