import { join } from 'node:path';
import { jest } from '@jest/globals';
import { Test } from '@nestjs/testing';
import { TypeOrmModule } from '@nestjs/typeorm';
import {
  Column,
  DataSource,
  EntitySchema,
  Entity,
  PrimaryGeneratedColumn,
  QueryFailedError,
} from 'typeorm';
import { Acknowledgements, Follower, Lease, MemberTable, PendingChanges, Tracker } from '#cache';
import { EntityCache, FreshCacheModule } from '../../../libs/cache/src/public.js';
import {
  createDatabase,
  defer,
  eventually,
  scratchDirectory,
  stacks,
  startProxy,
} from '../../support/index.js';
import { latch } from '../modules/host.js';

@Entity('part')
class Part {
  @PrimaryGeneratedColumn() id: number;
  @Column('integer') stock: number;
  @Column('varchar', { nullable: true }) code: string;
}

/** Not cached. */
@Entity('memo')
class Memo {
  @PrimaryGeneratedColumn() id: number;
  @Column('varchar') text: string;
}

const optionsOf = (url: string, more = {}) => ({
  ...(url.startsWith('sqlite:')
    ? { type: 'better-sqlite3' as const, database: url.slice('sqlite:'.length) }
    : { type: 'mysql' as const, url, multipleStatements: true }),
  entities: [Part, Memo],
  ...more,
});

/** TypeORM with no cache. */
async function openPlain(url: string, more = {}) {
  const source = await new DataSource(optionsOf(url, more)).initialize();
  defer(() => source.destroy());
  return source;
}

async function start({ DATABASE_URL, REDIS_URL = undefined }, more = {}, entities = [Part]) {
  const app = await Test.createTestingModule({
    imports: [
      TypeOrmModule.forRoot(optionsOf(DATABASE_URL, more)),
      FreshCacheModule.forRoot({ entities, redisUrl: REDIS_URL }),
    ],
  }).compile();
  app.useLogger(false);
  await app.init();
  let closed;
  const close = () => (closed ??= app.close());
  defer(close);
  // The sweep would make up for a write that logs nothing.
  const sweep = jest.spyOn(app.get(PendingChanges), 'sweep').mockResolvedValue();
  return { app, close, sweep, source: app.get(DataSource), cache: app.get(EntityCache) };
}

const READS = {
  row: (manager) => manager.findOneBy(Part, { id: 1 }),
  byCode: (manager) => manager.findBy(Part, { code: 'new' }),
  all: (manager) => manager.find(Part, { order: { id: 'ASC' }, take: 10 }),
};
const readAll = (read) => Promise.all(Object.entries(READS).map((each) => read(each)));
const stored = ({ manager }) => readAll(([, read]) => read(manager));
const cached = ({ cache, source }, onLoad = () => {}) =>
  readAll(([key, read]) => cache.wrap(key, () => (onLoad(), read(source.manager))));

/** Resolves once all the reads hit. */
const warm = (instance) =>
  eventually(async () => {
    let loads = 0;
    await cached(instance, () => loads++);
    return loads === 0;
  });

async function onRunner(source: DataSource, work) {
  const runner = source.createQueryRunner();
  try {
    return await work(runner);
  } finally {
    await runner.release();
  }
}

const failureOf = (error) => ({ class: error.constructor, code: error.code, text: error.message });

/** Sends the statements on one connection, and gives what each returned or threw. */
const script =
  (...statements: string[]) =>
  (source: DataSource) =>
    onRunner(source, async (runner) => {
      const results = [];
      for (const text of statements) {
        const summary = ({ records, affected = 0 }) => ({ records, affected });
        results.push(await runner.query(text, [], true).then(summary, failureOf));
      }
      // The session's status bits name the cache's own transaction.
      return JSON.parse(
        JSON.stringify(results, (key, it) =>
          key === 'serverStatus' ? 0 : typeof it === 'function' ? it.name : it,
        ),
      );
    });

const SET = 'UPDATE part SET stock = 7 WHERE id = 1';
const ADD = "INSERT INTO part (stock, code) VALUES (3, 'new')";
const DUPLICATE = 'INSERT INTO part (id, stock) VALUES (2, 0)';

const ON_ANY = {
  'BEGIN and COMMIT by hand': script('BEGIN', SET, ADD, 'COMMIT'),
  'a ROLLBACK by hand': script('BEGIN', ADD, 'ROLLBACK', SET),
  'savepoints by hand': script('BEGIN', SET, 'SAVEPOINT s', ADD, 'ROLLBACK TO s', 'COMMIT'),
  'a failed lone write': script(DUPLICATE, 'UPDATE part SET absent = 1', SET),
  'a failed write in a transaction': script('BEGIN', SET, DUPLICATE, 'COMMIT'),
  'a new column': script('ALTER TABLE part ADD spare INTEGER', SET, 'ALTER TABLE part DROP spare'),
  "a repository's failed write": async ({ manager }) => [
    await manager.insert(Part, { id: 2, stock: 0 }).catch(failureOf),
    await manager.save(Part, { id: 1, stock: null }).catch(failureOf),
    await manager.save(Part, { id: 1, stock: 7 }),
  ],
  'a very large transaction': (source) =>
    source.transaction(async (manager) => {
      await manager.query(SET);
      for (let from = 100; from < 5100; from += 250) {
        const rows = Array.from({ length: 250 }, (_, n) => `(${from + n}, 0, 'c${from + n}')`);
        await manager.query(`INSERT INTO part (id, stock, code) VALUES ${rows.join()}`);
      }
      return manager.count(Part);
    }),
};

const ON_SQLITE = {
  'last_insert_rowid() and changes()': script(
    ADD,
    'SELECT last_insert_rowid()',
    SET,
    'SELECT changes()',
  ),
  'a savepoint as the transaction': script('SAVEPOINT s', SET, 'RELEASE s'),
};

const [MANUAL, AUTOMATIC] = ['SET autocommit = 0', 'SET autocommit = 1'];
const ON_MYSQL = {
  'autocommit off': script(MANUAL, ADD, 'ROLLBACK', SET, 'COMMIT', AUTOMATIC),
  'autocommit turned on as the commit': script(MANUAL, SET, AUTOMATIC),
  'BEGIN as the commit': script('BEGIN', SET, 'BEGIN', ADD, 'ROLLBACK'),
  'COMMIT AND CHAIN': script('BEGIN', SET, 'COMMIT AND CHAIN', ADD, 'ROLLBACK'),
  'DDL as the commit': script('BEGIN', SET, 'DROP TABLE IF EXISTS absent', 'ROLLBACK'),
  'a failed DDL as the commit': script('BEGIN', SET, 'CREATE TABLE memo (id INT)', 'ROLLBACK'),
  'LOCK TABLES': script('LOCK TABLES part WRITE', SET, 'SELECT 1 FROM memo', ADD, 'UNLOCK TABLES'),
  'LOCK TABLES with autocommit off': script(
    MANUAL,
    'LOCK TABLES part WRITE',
    SET,
    'COMMIT',
    ADD,
    'UNLOCK TABLES',
    AUTOMATIC,
  ),
  CALL: script('CALL restock()'),
  'CALL in a transaction': script('BEGIN', 'CALL restock()', 'COMMIT'),
  'a prepared statement': script(`PREPARE p FROM '${SET}'`, 'EXECUTE p', 'DEALLOCATE PREPARE p'),
  'a failed LOCK TABLES as the commit': script('BEGIN', SET, 'LOCK TABLES no.part WRITE', 'COMMIT'),
  'a commit that a ROLLBACK comes after': script('BEGIN', `${SET}; COMMIT; BEGIN`, 'ROLLBACK'),
  'a streamed CALL': (source) =>
    onRunner(source, async (runner) =>
      (await runner.stream('CALL restock()')).toArray().then(Boolean),
    ),
  'a write after USE': (source) => {
    const { database } = source.driver;
    return script('USE mysql', SET.replace('part', `${database}.part`), `USE ${database}`)(source);
  },
  TRUNCATE: script('TRUNCATE part'),
  multipleStatements: script(`SELECT 1; ${SET}; ${ADD}`),
  'multipleStatements that fail halfway': script(`${SET}; ${DUPLICATE}; ${ADD}`),
  'multipleStatements that end a transaction': script('BEGIN', SET, 'COMMIT; BEGIN', 'ROLLBACK'),
  'multipleStatements that begin with ROLLBACK': script('BEGIN', ADD, `ROLLBACK; ${SET}`),
  XA: script("XA START 'x'", SET, "XA END 'x'", "XA PREPARE 'x'", "XA COMMIT 'x'"),
  'XA in one phase': script("XA START 'x'", SET, "XA END 'x'", "XA COMMIT 'x' ONE PHASE"),
  'LAST_INSERT_ID()': script(
    ADD,
    'SELECT LAST_INSERT_ID()',
    'UPDATE part SET stock = LAST_INSERT_ID(stock + 8) WHERE id = 1',
    'SELECT LAST_INSERT_ID()',
  ),
  'user variables': script(
    'SET @n = 4',
    'UPDATE part SET stock = (@n := @n + 1) WHERE id = 1',
    'SELECT @n',
  ),
  'a temporary table': script(
    'BEGIN',
    SET,
    'CREATE TEMPORARY TABLE t (id INT)',
    ADD,
    'DROP TEMPORARY TABLE t',
    'COMMIT',
  ),
  // The transaction that has changed less is the one that is rolled back.
  'a deadlock': (source) =>
    onRunner(source, (winner) =>
      onRunner(source, async (loser) => {
        await winner.startTransaction();
        await loser.startTransaction();
        await winner.query(`INSERT INTO memo (text) VALUES ${Array(20).fill("('')").join()}`);
        await winner.query(SET);
        await loser.query('UPDATE part SET stock = 8 WHERE id = 2');
        const [, failure] = await Promise.all([
          winner.query('UPDATE part SET stock = 9 WHERE id = 2'),
          loser.query('UPDATE part SET stock = 6 WHERE id = 1').catch(failureOf),
        ]);
        expect(failure).toMatchObject({ class: QueryFailedError, code: 'ER_LOCK_DEADLOCK' });
        await winner.commitTransaction();
        await loser.query(ADD);
        await loser.rollbackTransaction();
      }),
    ),
};

describe.each(stacks)("the application's own sessions on $name", (stack) => {
  const isSqlite = stack.engine === 'sqlite';
  let env, a, b, plain: DataSource, twin: DataSource;

  async function restock(source: DataSource) {
    await source.query('DELETE FROM part');
    if (isSqlite) await source.query('DELETE FROM sqlite_sequence');
    await source.query("INSERT INTO part (id, stock, code) VALUES (1, 1, 'a'), (2, 2, 'b')");
  }

  /** The write must change what the other instance has cached, by the time that it returns. */
  async function expectFresh(write, reader = b) {
    await warm(reader);
    const before = await stored(plain);
    const result = await write();
    const shown = await cached(reader);
    expect(shown).toEqual(await stored(plain));
    expect(shown).not.toEqual(before);
    return result;
  }

  beforeAll(async () => {
    env = await stack.create();
    const twinUrl =
      stack.engine === 'sqlite'
        ? `sqlite:${join(scratchDirectory(), 'twin.db')}`
        : await createDatabase(stack.engine);
    plain = await openPlain(env.DATABASE_URL, { synchronize: true });
    twin = await openPlain(twinUrl, { synchronize: true });
    for (const source of isSqlite ? [] : [plain, twin]) {
      await source.query(`CREATE PROCEDURE restock() BEGIN ${SET}; SELECT stock FROM part; END`);
    }
    [a, b] = [await start(env), await start(env)];
    const isLeased = ({ app }) => app.get(Lease).isHeld && app.get(MemberTable).members.size === 2;
    if (env.REDIS_URL) await eventually(() => [a, b].every(isLeased));
  });
  beforeEach(() => restock(a.source));

  const sessions = { ...ON_ANY, ...(isSqlite ? ON_SQLITE : ON_MYSQL) };
  it.each(Object.keys(sessions))('%s is as in plain TypeORM, and fresh', async (name) => {
    await restock(twin);
    const due = await sessions[name](twin);
    expect(await expectFresh(() => sessions[name](a.source))).toEqual(due);
    expect(await stored(plain)).toEqual(await stored(twin));
  });

  const TRIGGER = `CREATE TRIGGER used AFTER INSERT ON memo FOR EACH ROW
    BEGIN UPDATE part SET stock = stock + 1; END`;
  const INDEX = 'CREATE INDEX by_code ON part (code)';

  describe.each([
    ['that another instance makes', (ddl) => b.source.query(ddl)],
    [
      'that a migration makes before another instance starts',
      async (ddl) => {
        await plain.query(ddl);
        await (await start(env)).close();
      },
    ],
  ])('what follows DDL %s', (_, change) => {
    it('is fresh through a new trigger', async () => {
      await change(TRIGGER);
      if (!env.REDIS_URL) await a.app.get(Follower).poll();
      await expectFresh(() => a.source.manager.insert(Memo, { text: '' }));
      await a.source.query('DROP TRIGGER used');
    });

    it('is fresh by a new index', async () => {
      await change(INDEX);
      await expectFresh(() => a.source.manager.update(Part, 2, { code: 'new' }));
      await a.source.query(`DROP INDEX by_code ${isSqlite ? '' : 'ON part'}`);
    });
  });

  if (isSqlite) return;

  it('soon shows a write that went through a trigger before its instance knew of it', async () => {
    // No DDL waits for an instance without Redis.
    const c = await start({ DATABASE_URL: env.DATABASE_URL });
    const poll = jest.spyOn(c.app.get(Follower), 'poll').mockResolvedValue(undefined);
    await b.source.query(TRIGGER);
    // The others could make up for it only by luck.
    const logs = [a, b].map(({ app }) =>
      jest.spyOn(app.get(PendingChanges), 'log').mockResolvedValue({}),
    );
    await warm(b);
    await c.source.manager.insert(Memo, { text: '' });
    poll.mockRestore();
    try {
      await eventually(async () => (await cached(b))[0].stock === 2, { timeoutMs: 10_000 });
    } finally {
      for (const log of logs) log.mockRestore();
      await c.close();
      await a.source.query('DROP TRIGGER used');
    }
  });

  it('is fresh if the schema changed during its transaction', async () => {
    await onRunner(a.source, async (runner) => {
      await runner.startTransaction();
      await runner.query(SET);
      await b.source.query('CREATE TABLE other (id INTEGER)');
      await expectFresh(() => runner.commitTransaction());
    });
  });

  it('sends only what TypeORM does for an entity that is not cached', async () => {
    const sentBy = async (source: DataSource) => {
      await source.query('TRUNCATE memo');
      return onRunner(source, async (runner) => {
        const query = jest.spyOn(await runner.connect(), 'query');
        await runner.manager.save(Memo, { text: 'part' });
        await runner.manager.update(Memo, 1, { text: 'b' });
        await runner.manager.transaction((manager) => manager.delete(Memo, 1));
        const sent = query.mock.calls.map((call) => JSON.stringify(call));
        query.mockRestore();
        return sent;
      });
    };
    const due = await sentBy(twin);
    expect(due.length).toBeGreaterThan(5);
    expect(await sentBy(a.source)).toEqual(due);
  });

  it('notes a write that comes after its own shutdown, for others to log', async () => {
    const { app, source } = await start(env);
    await warm(b);
    app.get(Tracker).onApplicationShutdown();
    await source.manager.update(Part, 1, { stock: 7 });
    await b.app.get(PendingChanges).log();
    await eventually(async () => (await cached(b))[0].stock === 7);
  });

  it('knows an EntitySchema that is registered by default', async () => {
    const columns = { id: { type: 'integer', primary: true } } as const;
    const schema = new EntitySchema({ name: 'part', columns });
    const { cache } = await start(env, { entities: [schema] }, null);
    const read = (value) => cache.wrap('unseen', { entities: [schema] }, () => value);
    expect([await read(1), await read(2)]).toEqual([1, 1]);
  });

  it('leaves the pool free while a write waits for the other instances', async () => {
    const { app, source, close } = await start(env, { poolSize: 1 });
    const settle = jest.spyOn(app.get(Acknowledgements), 'settle');
    for (const write of [
      () => source.query(SET),
      () => source.manager.update(Part, 1, { stock: 8 }),
      () => source.manager.save(Part, { id: 1, stock: 9 }),
      () => source.transaction((manager) => manager.delete(Part, 1)),
    ]) {
      const [waiting, thawed] = [latch(), latch()];
      settle.mockImplementation(() => (waiting.open(), thawed.opened));
      const written = write();
      await waiting.opened;
      expect(await source.manager.countBy(Part, { id: 2 })).toBe(1);
      thawed.open();
      await written;
    }
    await close();
  });

  describe('behind a faulty network', () => {
    let proxy, c;
    beforeAll(async () => {
      proxy = await startProxy(env.DATABASE_URL);
      c = await start({ ...env, DATABASE_URL: proxy.url });
    });
    afterAll(() => c.close());

    it.each([
      ['a lone write', (source) => source.query(SET)],
      ['a transaction', (source) => source.transaction((manager) => manager.query(SET))],
    ])('says that the lost COMMIT of %s is unknown, and then shows it', async (_, write) => {
      await warm(b);
      void proxy.dropReply(/(?<!change_log.*)COMMIT$/s);
      await expect(write(c.source)).rejects.toMatchObject({ code: 'outcome_unknown' });
      b.sweep.mockRestore();
      await eventually(async () => (await cached(b))[0].stock === 7);
      b.sweep = jest.spyOn(b.app.get(PendingChanges), 'sweep').mockResolvedValue(undefined);
    });

    it.each([
      ['copies it', (source) => source.query('UPDATE part SET stock = 7 WHERE id = 2')],
      ['saves the same', (source) => source.manager.save(Part, { id: 1, stock: 7 })],
    ])('shows a commit that is not yet logged, once a write %s', async (_, write) => {
      await warm(b);
      const entry = proxy.holdRequest(/UPDATE change_clock/);
      const unlogged = c.source.query(SET);
      await entry.reached;
      await write(a.source);
      expect((await cached(b))[0].stock).toBe(7);
      entry.release();
      await unlogged;
    });
  });

  it('loads from the primary of a replicated DataSource, and leaves other reads on the replica', async () => {
    const replica = await createDatabase(stack.engine as 'mysql');
    const behind = await openPlain(replica, { synchronize: true });
    await behind.manager.insert(Part, { id: 1, stock: -1 });
    const replication = { master: { url: env.DATABASE_URL }, slaves: [{ url: replica }] };
    const c = await start(env, { url: undefined, replication });
    await expectFresh(() => a.source.query(SET), c);
    await expectFresh(() => c.source.manager.save(Part, { id: 1, stock: 8 }));
    expect((await READS.row(c.source.manager)).stock).toBe(-1);
    await c.close();
  });

  it('answers from a MyISAM table uncached', async () => {
    await a.source.query('ALTER TABLE part ENGINE = MyISAM');
    await cached(b);
    await script('BEGIN', SET, 'ROLLBACK')(a.source);
    expect((await cached(b))[0].stock).toBe(7);
    await plain.query('UPDATE part SET stock = 8');
    expect((await cached(b))[0].stock).toBe(8);
    await a.source.query('ALTER TABLE part ENGINE = InnoDB');
  });
});
