import { join } from 'node:path';
import { getRepositoryToken, TypeOrmModule } from '@nestjs/typeorm';
import { ConsoleLogger, type OnApplicationShutdown } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import { Column, DataSource, Entity, PrimaryColumn, QueryFailedError } from 'typeorm';
import { encodeTags, tableTag } from '../../../libs/cache/src/change-log/tags.js';
import {
  AppModule,
  EntitiesModule,
  EntityCache,
  NumInfoAdapter,
  Settings,
} from '../../../src/index.js';
import {
  connectAny,
  createDatabase,
  eventually,
  scratchDirectory,
  sql,
  stacks,
} from '../../support/index.js';
import { host, hostPair, type Host } from './host.js';

@Entity('ware')
class Ware {
  @PrimaryColumn('integer') id: number;
  @Column('integer') price: number;
}

class CreateWares {
  name = 'CreateWares1799020800000';

  async up(runner) {
    await runner.query('CREATE TABLE ware (id INTEGER PRIMARY KEY, price INTEGER NOT NULL)');
    await runner.query('CREATE TABLE sale (id INTEGER)');
    await runner.query('INSERT INTO ware VALUES (1, 19)');
  }

  async down() {}
}

class ToCents {
  name = 'ToCents1799020800001';
  up = (runner) => runner.query('UPDATE ware SET price = price * 100');
  async down() {}
}

const migrations = [CreateWares, ToCents];
const wares = EntitiesModule.forFeature([Ware], { migrations });

const SET = 'UPDATE ware SET price = 7 WHERE id = 1';
const TRIGGER = `CREATE TRIGGER sold AFTER INSERT ON sale FOR EACH ROW BEGIN ${SET}; END`;

const optionsOf = (url: string) =>
  url.startsWith('sqlite:')
    ? { type: 'better-sqlite3' as const, database: url.slice('sqlite:'.length) }
    : { type: 'mysql' as const, url };

type Instance = Pick<Host, 'cache' | 'source'>;

const price = ({ cache, source }: Instance, onLoad = () => {}) =>
  cache.wrap('price', async () => {
    onLoad();
    return (await source.manager.findOneBy(Ware, { id: 1 }))?.price ?? 0;
  });

/** The price, once it is a hit. */
const cachedPrice = (instance: Instance) =>
  eventually(async () => {
    let loads = 0;
    const value = await price(instance, () => loads++);
    return loads === 0 && value;
  });

async function inTurn(source: DataSource, ...statements: string[]) {
  const runner = source.createQueryRunner();
  let result;
  for (const text of statements) result = await runner.query(text);
  await runner.release();
  return result;
}

/** A start that is refused ends a real process. Here it would leave its connections open. */
async function closeOpened(modules: ModulesContainer) {
  const providers = [...modules.values()].flatMap((module) => [...module.providers.values()]);
  await Promise.allSettled(providers.map((each) => each.settlementSignal?.asPromise()));
  for (const { instance } of providers) {
    const close = async () =>
      instance instanceof DataSource
        ? instance.destroy()
        : (instance as OnApplicationShutdown).onApplicationShutdown();
    await close().catch(() => undefined);
  }
}

describe.each(stacks)('hosting on $name', (stack) => {
  const isSqlite = stack.engine === 'sqlite';
  let env, a: Host, b: Host;

  beforeAll(async () => {
    env = await stack.create();
    const before = await new DataSource({
      ...optionsOf(env.DATABASE_URL),
      migrations,
    }).initialize();
    await before.runMigrations();
    await before.destroy();
    [a, b] = await hostPair(env, { imports: [wares] });
  });

  it("does not run again a migration that TypeORM's own table lists", async () => {
    expect(await price(a)).toBe(1900);
  });

  describe('with a cached row', () => {
    beforeEach(async () => {
      await a.source.query('REPLACE INTO ware VALUES (1, 1900)');
      expect(await cachedPrice(b)).toBe(1900);
    });

    it('drops it for an entry of 0.1.0, which names only the table', async () => {
      const query = await connectAny(env.DATABASE_URL);
      const tags = encodeTags(new Set([tableTag('ware')]));
      for (const statement of [
        isSqlite ? 'BEGIN IMMEDIATE' : 'BEGIN',
        SET,
        'UPDATE change_clock SET revision = revision + 1',
        `INSERT INTO change_log SELECT revision, ${2 ** 48 - 1}, '${tags}' FROM change_clock`,
        'COMMIT',
      ]) {
        await query(statement);
      }
      await a.counters.set('later', { info_num: 1 });
      expect(await price(b)).toBe(7);
    });

    const WRITES = {
      'a new trigger': [TRIGGER, 'INSERT INTO sale VALUES (1)'],
      ...(!isSqlite && {
        CALL: [`CREATE PROCEDURE cut() ${SET}`, 'CALL cut()'],
        'LOCK TABLES': ['LOCK TABLES ware WRITE', SET, 'UNLOCK TABLES'],
        XA: ["XA START 'h'", SET, "XA END 'h'", "XA PREPARE 'h'", "XA COMMIT 'h'"],
      }),
    };
    it.each(Object.keys(WRITES))('shows a write through %s', async (name) => {
      const [first, ...rest] = WRITES[name];
      const runner = a.source.createQueryRunner();
      await runner.query(first);
      expect(await (name === 'LOCK TABLES' ? price(b) : cachedPrice(b))).toBe(1900);
      for (const text of rest) await runner.query(text);
      await runner.release();
      expect(await price(b)).toBe(7);
    });

    it("throws TypeORM's own error for a failed write", async () => {
      const write = a.source.manager.insert(Ware, { id: 1, price: 1 });
      await expect(write).rejects.toBeInstanceOf(QueryFailedError);
    });

    let onEnd;
    afterEach(async () => {
      await onEnd?.();
      onEnd = undefined;
    });

    const orders = { before: (own, ours) => [own, ours], after: (own, ours) => [ours, own] };

    async function withOwnSource(url: string, order: string) {
      const own = TypeOrmModule.forRoot({ ...optionsOf(url), entities: [Ware], entityPrefix: '' });
      const ours = AppModule.forRoot({ settings: new Settings(env) });
      let modules: ModulesContainer;
      const useFactory = (given) => (modules = given);
      const module = await Test.createTestingModule({
        imports: [...orders[order](own, ours), wares],
        providers: [{ provide: 'modules', inject: [ModulesContainer], useFactory }],
      })
        .setLogger(new ConsoleLogger({ logLevels: [] }))
        .compile()
        .catch(async (error) => {
          await closeOpened(modules);
          throw error;
        });
      return module.createNestApplication(new NumInfoAdapter()).init();
    }

    it.each(Object.keys(orders))("uses the host's DataSource, imported %s ours", async (order) => {
      const app = await withOwnSource(env.DATABASE_URL, order);
      onEnd = () => app.close();
      const repository = app.get(getRepositoryToken(Ware));
      const own = { source: app.get(DataSource), cache: app.get(EntityCache) };
      expect(own.source.options.entityPrefix).toBe('');
      expect(repository.manager).toBe(own.source.manager);

      await repository.update(1, { price: 5 });
      expect([await price(b), await cachedPrice(own)]).toEqual([5, 5]);
      await inTurn(own.source, 'BEGIN', SET, 'COMMIT');
      expect([await price(b), await cachedPrice(own)]).toEqual([7, 7]);
      await b.source.manager.update(Ware, 1, { price: 9 });
      expect(await price(own)).toBe(9);
    });

    it.each(Object.keys(orders))('refuses one on another database, imported %s', async (order) => {
      const other =
        stack.engine === 'sqlite'
          ? `sqlite:${join(scratchDirectory(), 'other.db')}`
          : await createDatabase(stack.engine);
      await expect(withOwnSource(other, order)).rejects.toThrow('the database of DATABASE_URL');
    });

    if (isSqlite) return;

    it('shows a TRUNCATE', async () => {
      await a.source.manager.clear(Ware);
      expect(await price(b)).toBe(0);
    });

    it("leaves a stream's session the server's own patience", async () => {
      const runner = a.source.createQueryRunner();
      await runner.query(SET);
      await runner.query("INSERT INTO num_info (info_key, info_num) VALUES ('streamed', 1)");
      const stream = await runner.stream(`SELECT @@net_write_timeout = @@global.net_write_timeout
        AND @@wait_timeout = @@global.wait_timeout AS same`);
      const [{ same }] = await stream.toArray();
      await runner.release();
      expect(Number(same)).toBe(1);
    });
  });

  if (stack.engine !== 'mysql') return;

  it('shows the change of a trigger that its user may not see', async () => {
    const url = new URL(await createDatabase('mysql'));
    const [root, name] = [url.href, url.pathname.slice(1)];
    await (await host({ DATABASE_URL: root }, { imports: [wares] })).close();
    await sql(root, TRIGGER);
    await sql(root, `CREATE USER ${name}`);
    await sql(root, `GRANT SELECT, INSERT, UPDATE, DELETE ON ${name}.* TO ${name}`);
    url.username = name;
    const [c, d] = await hostPair({ ...env, DATABASE_URL: url.href }, { imports: [wares] });
    expect(await cachedPrice(d)).toBe(1900);
    await c.source.query('INSERT INTO sale VALUES (1)');
    expect(await price(d)).toBe(7);
  });
});
