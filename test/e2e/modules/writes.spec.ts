import type { Repository } from 'typeorm';
import { NumInfo } from '../../../src/index.js';
import { connectAny, keyPath, stacks } from '../../support/index.js';
import { hostPair, latch, type Host } from './host.js';
import { Book, Genre, library, restock, Shelf, Stock } from './library.js';

const WRITES: Record<string, (books: Repository<Book>) => Promise<unknown>> = {
  'save of a new row': (books) => books.save({ id: 2 }),
  'save of a change': (books) => books.save({ id: 1, copies: 2 }),
  'save with no listeners or transaction': (books) =>
    books.save({ id: 1, copies: 2 }, { listeners: false, transaction: false }),
  'save of a link': (books) => books.save({ id: 1, genres: [{ id: 1 }] }),
  remove: (books) => books.remove(books.create({ id: 1 })),
  softRemove: (books) => books.softRemove({ id: 1 }),
  softDelete: (books) => books.softDelete(1),
  insert: (books) => books.insert({ id: 2 }),
  update: (books) => books.update(1, { copies: 2 }),
  upsert: (books) => books.upsert({ id: 1, copies: 2 }, ['id']),
  increment: (books) => books.increment({ id: 1 }, 'copies', 1),
  delete: (books) => books.delete(1),
  deleteAll: (books) => books.deleteAll(),
  clear: (books) => books.clear(),
  'a write that DDL may commit': ({ manager }) =>
    manager.transaction(async (inner) => {
      await inner.delete(Book, 1);
      await inner.query('CREATE TABLE IF NOT EXISTS other (id INTEGER)');
    }),
  'a query builder': (books) =>
    books.createQueryBuilder().update().set({ copies: 2 }).callListeners(false).execute(),
  'a relation builder': (books) => books.createQueryBuilder().relation('genres').of(1).add(1),
  'raw SQL': (books) => books.query('/* restock */ -- now\n update `book` set copies = 2'),
  'a cascade from an unregistered table': (books) => books.manager.delete(Shelf, 1),
  'a trigger': (books) => books.query('INSERT INTO loan VALUES (1)'),
  'a nested transaction': ({ manager }) =>
    manager.transaction((outer) => outer.transaction((inner) => inner.delete(Book, 1))),
  'a write before a savepoint that is rolled back': ({ manager }) =>
    manager.transaction(async (outer) => {
      await outer.delete(Book, 1);
      await outer.transaction(() => Promise.reject(new Error('undo'))).catch(() => undefined);
    }),
  'a query runner': async ({ manager }) => {
    const runner = manager.dataSource.createQueryRunner();
    await runner.startTransaction('SERIALIZABLE');
    await runner.manager.delete(Book, 1);
    await runner.commitTransaction();
    await runner.release();
  },
};

describe.each(stacks)("a module's writes on $name", (stack) => {
  let a: Host, b: Host, books: Repository<Book>, sql;
  let loads = 0;

  const stored = ({ source }: Host) =>
    source.manager.find(Book, { relations: { genres: true }, order: { id: 'ASC' } });
  const cached = (at: Host) =>
    at.cache.wrap('books', { entities: [Book, Genre] }, () => (loads++, stored(at)));
  const revision = async () => (await sql('SELECT revision FROM change_clock'))[0].revision;

  beforeAll(async () => {
    const env = await stack.create();
    [a, b] = await hostPair(env, { imports: library });
    books = a.source.getRepository(Book);
    sql = await connectAny(env.DATABASE_URL);
  });
  beforeEach(() => restock(a));

  it.each(Object.keys(WRITES))('%s is fresh on both instances when it returns', async (name) => {
    const [before] = [await cached(a), await cached(b)];
    const warm = loads;
    await cached(b);
    expect(loads).toBe(warm);

    await WRITES[name](books);
    const seen = await Promise.all([cached(b), cached(a)]);
    const truth = await stored(a);
    expect(truth).not.toEqual(before);
    expect(seen).toEqual([truth, truth]);
  });

  it('refreshes a view with its table', async () => {
    const total = async () =>
      Number(
        (await b.cache.wrap('stock', { entities: [Stock] }, () => b.source.manager.find(Stock)))[0]
          .total,
      );
    expect(await total()).toBe(1);
    await books.update(1, { copies: 5 });
    expect(await total()).toBe(5);
  });

  it('keeps counters fresh when a repository writes them', async () => {
    const counters = a.source.getRepository(NumInfo);
    const read = async () => (await b.http.get(keyPath('orm'))).text;
    expect(await read()).toContain('not_found');
    const { id } = await counters.save({ info_key: 'orm', info_num: 2n ** 53n });
    expect(await read()).toContain('9007199254740992');
    await counters.increment({ id }, 'info_num', 1);
    expect(await read()).toContain('9007199254740993');
    await counters.delete(id);
    expect(await read()).toContain('not_found');
  });

  it('logs nothing for a rollback, an undone savepoint or another table', async () => {
    const before = await revision();
    const undone = async (manager) => {
      await manager.delete(Book, 1);
      throw new Error('undo');
    };
    await expect(a.source.transaction(undone)).rejects.toThrow('undo');
    await a.source.transaction((outer) => outer.transaction(undone).catch(() => undefined));
    await expect(books.insert({ id: 1 })).rejects.toThrow(/duplicate|unique/i);
    await a.source.query('INSERT INTO note VALUES (1)');
    expect([await revision(), await books.count()]).toEqual([before, 1]);
  });

  it('commits nothing at a savepoint, and shows nobody uncommitted rows', async () => {
    const before = await revision();
    const [written, ending] = [latch(), latch()];
    const transaction = a.source.transaction(async (outer) => {
      await outer.transaction((inner) => inner.update(Book, 1, { copies: 9 }));
      written.open();
      await ending.opened;
    });
    await written.opened;
    expect([await revision(), (await cached(a))[0].copies]).toEqual([before, 1]);
    ending.open();
    await transaction;
    expect((await cached(b))[0].copies).toBe(9);
  });

  it("keeps a write that overlaps another caller's rollback", async () => {
    const [written, ending] = [latch(), latch()];
    const undone = a.source.transaction(async (manager) => {
      await manager.insert(Book, { id: 2 });
      written.open();
      await ending.opened;
      throw new Error('undo');
    });
    await written.opened;
    const kept = Promise.all([books.insert({ id: 3 }), a.counters.set('kept', { info_num: 1 })]);
    setImmediate(ending.open);
    await expect(undone).rejects.toThrow('undo');
    await kept;
    expect((await cached(b)).map(({ id }) => id)).toEqual([1, 3]);
  });

  it('loses none of many writes at once', async () => {
    const both = () => [
      books.increment({ id: 1 }, 'copies', 1),
      a.counters.increment('many', { create: true }),
    ];
    await Promise.all(Array.from({ length: 40 }, both).flat());
    expect((await cached(b))[0].copies).toBe(41);
    expect((await b.counters.get('many')).info_num).toBe(40n);
  });

  it('rolls back what a released runner left open', async () => {
    const runner = a.source.createQueryRunner();
    await runner.startTransaction();
    await runner.manager.delete(Book, 1);
    await runner.release();
    await books.insert({ id: 2 });
    expect(await cached(b)).toHaveLength(2);
  });

  it('refuses transaction statements that would not hold, and says what to do', async () => {
    for (const statement of ['BEGIN', 'START TRANSACTION', 'COMMIT', 'SET autocommit = 0']) {
      await expect(a.source.query(statement)).rejects.toThrow('dataSource.transaction()');
    }
  });

  it('refuses the rest of a transaction that the database has ended', async () => {
    const attempt = a.source.transaction(async (manager) => {
      await manager.insert(Book, { id: 2 });
      await (stack.engine === 'sqlite'
        ? manager.query('INSERT OR ROLLBACK INTO book (id) VALUES (1)').catch(() => undefined)
        : loseDeadlock(manager));
      await manager.insert(Book, { id: 3 });
    });
    await expect(attempt).rejects.toThrow('Run all of it again');
    expect(await books.count()).toBe(1);
  });

  /** InnoDB ends whichever transaction has changed fewer rows. */
  async function loseDeadlock(manager) {
    await sql('BEGIN');
    await sql(`INSERT INTO note VALUES ${Array.from({ length: 50 }, (_, id) => `(${id})`)}`);
    const ours = manager.query('INSERT INTO note VALUES (1)');
    const queued = manager.query('INSERT INTO book (id) VALUES (4)');
    await Promise.allSettled([ours, queued, sql('UPDATE book SET copies = 7 WHERE id = 2')]);
    await sql('ROLLBACK');
  }

  if (stack.engine === 'sqlite') {
    it('refuses at once a write that would wait for its own caller', async () => {
      for (const write of [
        () => books.save({ id: 2 }),
        () => a.counters.set('x', { info_num: 1 }),
      ]) {
        await expect(a.source.transaction(write)).rejects.toThrow("Use that transaction's manager");
      }
    });

    it("gives up on a write that waits for a query runner's transaction", async () => {
      const runner = a.source.createQueryRunner();
      await runner.startTransaction();
      await expect(books.delete(1)).rejects.toThrow('write through its manager');
      await runner.release();
    });
  }
});
