import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ClassSerializerInterceptor,
  ConflictException,
  Controller,
  createParamDecorator,
  Get,
  Inject,
  Injectable,
  Param,
  ParseIntPipe,
  Post,
  Req,
  Res,
  Scope,
  UnauthorizedException,
  UseInterceptors,
  Body,
  Header,
  HttpCode,
} from '@nestjs/common';
import { REQUEST } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { ApiOperation, DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { Test } from '@nestjs/testing';
import { getDataSourceToken, TypeOrmModule } from '@nestjs/typeorm';
import { Exclude } from 'class-transformer';
import { Decimal } from 'decimal.js';
import { defer as later, map } from 'rxjs';
import {
  Column,
  DataSource,
  Entity,
  ManyToOne,
  PrimaryColumn,
  PrimaryGeneratedColumn,
} from 'typeorm';
import {
  Cached,
  cacheMetrics,
  CreateFreshCacheTables,
  EntityCache,
  FreshCacheModule,
} from '../../../libs/cache/src/public.js';
import {
  createDatabase,
  describeWith,
  eventually,
  HttpClient,
  LOOPBACK,
  scratchDirectory,
  sql,
  stacks,
  startRedis,
} from '../../support/index.js';

@Entity()
class Maker {
  @PrimaryColumn('integer') id;
  @Column('varchar') name;
}

@Entity()
class Item {
  @PrimaryGeneratedColumn() id: number;
  @Column('varchar') name;
  @Column('varchar', { default: 'a' }) org;
  @Exclude() @Column('integer', { default: 1 }) cost;
  @ManyToOne(() => Maker, { lazy: true }) maker;
}

class Money {
  #cents;
  constructor(cents) {
    this.#cents = cents;
  }
  toJSON() {
    return this.#cents / 100;
  }
}

let turns = 0;
class Turn {
  toJSON() {
    return turns;
  }
}

const VALUES = {
  decimal: () => new Decimal('19.99'),
  url: () => new URL('https://example.com/a?b=c'),
  private: () => new Money(250),
  date: () => new Date(0),
  changing: () => new Turn(),
};

const tokens = new Set();
const Token = createParamDecorator((_, context) => {
  const { token } = context.switchToHttp().getRequest().headers;
  if (!tokens.has(token)) throw new UnauthorizedException();
  return token;
});

@Controller()
class ItemsController {
  items;
  constructor(@Inject(DataSource) source) {
    this.items = source.getRepository(Item);
  }

  @Get('items/:id')
  @Cached({ shared: true })
  @UseInterceptors(ClassSerializerInterceptor)
  one(@Param('id', ParseIntPipe) id) {
    return this.items.findOneBy({ id });
  }

  @Get('values/:kind')
  @Cached({ shared: true })
  async value(@Param('kind') kind) {
    return { count: await this.items.count(), value: VALUES[kind]() };
  }

  @Get('maker')
  @Cached({ shared: true })
  async maker() {
    return (await this.items.findOneBy({ id: 1 })).maker;
  }

  @Get('org')
  @Cached({ per: (request) => request.session.org })
  ofOrg(@Req() request) {
    return this.items.countBy({ org: request.session.org });
  }

  @Get('token')
  @Cached({ shared: true })
  withToken(@Token() _token) {
    return this.items.count();
  }

  @Cached({ shared: true })
  @Get('observable')
  @HttpCode(203)
  @Header('x-kind', 'observable')
  observable() {
    return later(() => this.items.count());
  }

  @Get('slow')
  @Cached({ shared: true })
  async slow() {
    await sleep(5000);
    return this.items.count();
  }

  @Get('conflict')
  @Cached({ shared: true })
  async conflict() {
    throw new ConflictException(`${await this.items.count()} items`);
  }

  @Post('echo')
  echo(@Req() request, @Body() body) {
    return { raw: String(request.rawBody), body };
  }
}

@Controller({ path: 'scoped', scope: Scope.REQUEST })
class ScopedController {
  constructor(
    @Inject(DataSource) private readonly source,
    @Inject(REQUEST) private readonly request,
  ) {}

  @Get()
  @Cached({ per: (request) => request.headers.org })
  count() {
    return this.source.manager.countBy(Item, { org: this.request.headers.org });
  }
}

const IN_MEMORY = { type: 'better-sqlite3', database: ':memory:' };
const orm = (options = {}) =>
  TypeOrmModule.forRoot({
    entities: [Maker, Item],
    synchronize: true,
    retryAttempts: 0,
    ...options,
  });

const open = [];
afterEach(async () => {
  for (const app of open.splice(0).reverse()) await app.close();
});

async function start(imports, controllers = [ItemsController, ScopedController], prepare?) {
  const module = await Test.createTestingModule({ imports, controllers }).compile();
  const warnings = [];
  const ignore = () => undefined;
  const logger = {
    log: ignore,
    warn: (text) => warnings.push(text),
    error: (text) => warnings.push(text),
  };
  const app = module.createNestApplication(new FastifyAdapter(), { rawBody: true, logger });
  open.push(app);
  const fastify = app.getHttpAdapter().getInstance();
  fastify.addHook(
    'onRequest',
    async (request) => void (request.session = { org: request.headers.org }),
  );
  prepare?.(app, fastify);
  await app.listen(0, LOOPBACK);
  const http = new HttpClient(await app.getUrl());
  /** The body, and whether it was a hit, a miss or a bypass. */
  const get = async (path, headers?) => {
    const reply = await http.get(path, headers);
    return [reply.body ?? reply.text, /hit|miss|bypass/.exec(reply.headers['cache-status'])?.[0]];
  };
  return { app, fastify, http, get, warnings };
}

async function startSeeded(database = IN_MEMORY, options = {}) {
  const host = await start([orm(database), FreshCacheModule.forRoot(options)]);
  const source = host.app.get(DataSource);
  await seed(source);
  return { ...host, source, items: source.getRepository(Item) };
}

async function seed({ manager }) {
  await manager.insert(Maker, { id: 1, name: 'Acme' });
  await manager.insert(Item, { name: 'cup', maker: { id: 1 } });
  await manager.insert(Item, { name: 'pot' });
}

const cup = (name = 'cup') => ({ id: 1, name, org: 'a' });

describe('a cached route', () => {
  it.each([
    ['decimal', '19.99', 'hit'],
    ['url', 'https://example.com/a?b=c', 'hit'],
    ['private', 2.5, 'bypass'],
  ])('answers a %s value as its handler does', async (kind, value, second) => {
    const { get } = await startSeeded();
    expect((await get(`/values/${kind}`))[0]).toEqual({ count: 2, value });
    expect(await get(`/values/${kind}`)).toEqual([{ count: 2, value }, second]);
  });

  it('sends a hit with the bytes and the type of a miss, but runs toJSON for each', async () => {
    const { http, get } = await startSeeded();
    const [miss, hit] = [await http.get('/values/date'), await http.get('/values/date')];
    expect([hit.level, hit.text, hit.headers['content-type']]).toEqual([
      'memory',
      miss.text,
      miss.headers['content-type'],
    ]);
    for (turns = 0; turns < 3; turns++)
      expect((await get('/values/changing'))[0].value).toBe(turns);
  });

  const signed = (value, { headers }) => ({ year: value.value.getUTCFullYear(), who: headers.who });
  it.each(
    Object.entries({
      hook: (_, fastify) =>
        fastify.addHook('preSerialization', async (request, _, value) => signed(value, request)),
      serializer: (_, fastify) =>
        fastify.addHook(
          'onRequest',
          async (request, reply) =>
            void reply.serializer((value) => JSON.stringify(signed(value, request))),
        ),
      interceptor: (app) =>
        app.useGlobalInterceptors({
          intercept: (context, next) =>
            next.handle().pipe(map((value) => signed(value, context.getArgByIndex(0)))),
        }),
    }),
  )("gives each hit's value to the application's %s", async (_, prepare) => {
    const { http } = await start([orm(IN_MEMORY), FreshCacheModule.forRoot()], undefined, prepare);
    for (const who of ['a', 'b', 'c']) {
      expect(JSON.parse((await http.get('/values/date', { who })).text)).toEqual({
        year: 1970,
        who,
      });
    }
  });

  it('follows a lazy relation, and answers uncached if its entity is not listed', async () => {
    for (const [entities, second] of [
      [undefined, 'hit'],
      [[Item], 'bypass'],
    ]) {
      const { get, source } = await startSeeded(IN_MEMORY, { entities });
      await get('/maker');
      expect(await get('/maker')).toEqual([{ id: 1, name: 'Acme' }, second]);
      await source.manager.update(Maker, 1, { name: 'Apex' });
      expect((await get('/maker'))[0].name).toBe('Apex');
    }
  });

  it.each(['/org', '/scoped'])("keeps each organisation's answer to %s apart", async (path) => {
    const { get } = await startSeeded();
    expect(await get(path, { org: 'a' })).toEqual([2, 'miss']);
    expect(await get(path, { org: 'b' })).toEqual([0, 'miss']);
    expect(await get(path, { org: 'a' })).toEqual([2, 'hit']);
  });

  it('refuses a token that has expired since it was cached', async () => {
    const { get, http } = await startSeeded();
    tokens.add('t');
    await get('/token', { token: 't' });
    expect(await get('/token', { token: 't' })).toEqual([2, 'hit']);
    tokens.clear();
    expect((await http.get('/token', { token: 't' })).status).toBe(401);
  });

  it('hits whatever a tracing header says', async () => {
    const { get } = await startSeeded();
    await get('/items/1', { 'x-our-trace': '1' });
    expect(await get('/items/1', { 'x-our-trace': '2' })).toEqual([cup(), 'hit']);
  });

  it("takes an Observable, and keeps the route's status and headers", async () => {
    const { get, http, items } = await startSeeded();
    await get('/observable');
    const reply = { status: 203, body: 2, level: 'memory', headers: { 'x-kind': 'observable' } };
    expect(await http.get('/observable')).toMatchObject(reply);
    await items.delete(2);
    expect(await get('/observable')).toEqual([1, 'miss']);
  });

  it('waits for a slow handler', async () => {
    const { get } = await startSeeded();
    expect(await get('/slow')).toEqual([2, 'miss']);
    expect(await get('/slow')).toEqual([2, 'hit']);
  });

  it('is counted by result, and says once why it was not cached', async () => {
    const { get, warnings } = await startSeeded();
    const counts = async () => {
      const { values } = await cacheMetrics.getSingleMetric('numinfo_cached_calls_total').get();
      return values.filter(({ labels }) => labels.route === 'ItemsController.ofOrg');
    };
    const before = await counts();
    for (const headers of [{ org: 'a' }, { org: 'a' }, { org: 'a' }, { org: '' }, { org: '' }])
      await get('/org', headers);
    const added = (await counts()).map(({ labels, value }, at) => [
      labels.result,
      value - before[at].value,
    ]);
    expect(Object.fromEntries(added)).toEqual({ miss: 1, hit: 2, bypass: 2 });
    expect(warnings).toEqual([expect.stringMatching(/ofOrg was answered uncached: "per"/)]);
  });
});

describe('the application', () => {
  it('keeps its routes, enhancers, bodies and errors', async () => {
    const observe = async (...cache) => {
      const { app, fastify, http } = await start([orm(IN_MEMORY), ...cache]);
      const { config } = app;
      const form = { 'content-type': 'application/x-www-form-urlencoded' };
      const replies = [
        await http.post('/echo', '{ "a": 1 }'),
        await http.post('/echo', 'a=1', form),
        await http.post('/echo', '{'),
        await http.get('/conflict'),
        await http.get('/items/x'),
        await http.get('/nowhere'),
      ];
      return {
        routes: fastify.printRoutes({ includeHooks: true }),
        enhancers: ['Guards', 'Filters', 'Interceptors', 'Pipes'].flatMap((kind) =>
          config[`getGlobal${kind}`](),
        ),
        statuses: replies.map(({ status }) => status),
        bodies: replies.map(({ body }) => body),
      };
    };
    const cached = await observe(FreshCacheModule.forRoot());
    expect(cached).toEqual(await observe());
    expect(cached.statuses).toEqual([201, 201, 400, 409, 400, 404]);
    expect(cached.bodies[0]).toEqual({ raw: '{ "a": 1 }', body: { a: 1 } });
  });

  it('keeps its Swagger document', async () => {
    const documentWith = async (Decorator) => {
      @Controller()
      class Documented {
        @Get('above/:id')
        @Decorator
        @ApiOperation({ summary: 'Above' })
        above(@Param('id') _id: number) {}

        @ApiOperation({ summary: 'Below' })
        @Decorator
        @Get('below')
        below() {}
      }
      const { app } = await start([orm(IN_MEMORY), FreshCacheModule.forRoot()], [Documented]);
      return SwaggerModule.createDocument(app, new DocumentBuilder().build());
    };
    const document = await documentWith(Cached({ shared: true }));
    expect(Object.keys(document.paths)).toHaveLength(2);
    expect(document).toEqual(await documentWith(() => undefined));
  });

  it('may import the cache before its DataSource, with options from a factory', async () => {
    class Config {}
    const imports = [
      { module: Config, providers: [{ provide: 'listed', useValue: [Item] }], exports: ['listed'] },
    ];
    const useFactory = async (entities) => ({ entities });
    const { app, get } = await start([
      FreshCacheModule.forRootAsync({ imports, inject: ['listed'], useFactory }),
      orm(IN_MEMORY),
    ]);
    await seed(app.get(DataSource));
    await get('/items/1');
    expect(await get('/items/1')).toEqual([cup(), 'hit']);
    expect((await get('/maker'))[1]).toBe('bypass');
  });

  it('may name the DataSource, and what is read from another is not cached', async () => {
    const { app } = await start([
      orm(IN_MEMORY),
      orm({ ...IN_MEMORY, name: 'shop' }),
      FreshCacheModule.forRoot({ dataSource: 'shop' }),
    ]);
    for (const [name, expected] of [
      ['shop', 2],
      [undefined, 3],
    ]) {
      const { manager } = app.get(getDataSourceToken(name));
      let loads = 0;
      const count = () =>
        app.get(EntityCache).wrap(String(name), () => (loads++, manager.count(Item)));
      expect([await count(), await count()]).toEqual([0, 0]);
      await seed({ manager });
      expect([await count(), loads]).toEqual([2, expected]);
    }
  });

  it('needs no database in a unit test', async () => {
    @Injectable()
    class Service {
      constructor(@Inject(EntityCache) readonly cache) {}
    }
    const module = await Test.createTestingModule({
      imports: [FreshCacheModule.passThrough()],
      providers: [Service],
    }).compile();
    const { cache } = module.get(Service);
    expect([await cache.wrap('a', () => 1), await cache.wrap('a', { ttl: 9 }, () => 2)]).toEqual([
      1, 2,
    ]);
    await expect(cache.invalidate(['a'])).resolves.toBeUndefined();
  });
});

describe('the start', () => {
  class Stranger {}

  it.each([
    [{ entities: [Stranger] }, 'Stranger is not an entity of the DataSource'],
    [{ entities: [Item, undefined] }, 'entities[1] is undefined'],
    [{ ttl: 0 }, 'ttl must be a number from 1'],
    [{ memoryMb: NaN }, 'memoryMb must be a number from 1'],
    [{ redisUrl: 'nonsense' }, 'redisUrl '],
    [{ dataSource: 'other' }, 'there is no DataSource named other'],
  ])('refuses %p', async (options, message) => {
    await expect(start([orm(IN_MEMORY), FreshCacheModule.forRoot(options)])).rejects.toThrow(
      `FreshCacheModule: ${message}`,
    );
  });

  it('says that a DataSource is missing, or is not initialized', async () => {
    await expect(start([FreshCacheModule.forRoot()], [])).rejects.toThrow(
      'Import TypeOrmModule.forRoot',
    );
    const imports = [orm({ ...IN_MEMORY, manualInitialization: true }), FreshCacheModule.forRoot()];
    await expect(start(imports)).rejects.toThrow('must be initialized');
  });

  it.each([
    ['Say who may share', Get(), {}],
    ['Only a GET', Post(), { shared: true }],
    ['Maker is not registered', Get(), { shared: true, entities: [Maker] }],
    ['A hit skips the handler', Get(), { shared: true }, Res()],
  ])('stops at a route with "%s"', async (message, Method, options, Parameter = Req()) => {
    @Controller()
    class Wrong {
      @Method
      @Cached(options)
      route(@Parameter _parameter) {}
    }
    const imports = [orm(IN_MEMORY), FreshCacheModule.forRoot({ entities: [Item] })];
    await expect(start(imports, [Wrong])).rejects.toThrow(`@Cached on Wrong.route: ${message}`);
  });
});

const databases = [
  { name: 'SQLite in memory', create: async () => IN_MEMORY },
  {
    name: 'a SQLite file',
    create: async () => ({ ...IN_MEMORY, database: join(scratchDirectory(), 'a.db') }),
  },
  ...stacks
    .filter(({ engine }) => engine !== 'sqlite')
    .map(({ engine }) => ({
      name: engine,
      create: async () => ({ type: engine, url: await createDatabase(engine) }),
    })),
];

describe.each(databases)('on $name, without Redis', ({ create }) => {
  it('is fresh after each of many concurrent saves', async () => {
    const { get, items } = await startSeeded(await create());
    const saveAndRead = async () => {
      const { id } = await items.save({ name: 'new' });
      for (const name of ['a', 'b', 'c']) {
        await items.save({ id, name });
        expect((await get(`/items/${id}`))[0].name).toBe(name);
      }
      return id;
    };
    const ids = await Promise.all(Array.from({ length: 8 }, saveAndRead));
    for (const id of ids) expect(await get(`/items/${id}`)).toEqual([{ ...cup('c'), id }, 'hit']);
  });

  it('starts afresh after synchronize(true)', async () => {
    const { get, source, items } = await startSeeded(await create());
    for (const name of ['mug', 'jug']) {
      await get('/items/1');
      await source.synchronize(true);
      expect((await get('/items/1'))[0]).toBe('null');
      await items.save({ name });
      await get('/items/1');
      expect(await get('/items/1')).toEqual([cup(name), 'hit']);
    }
  });
});

describeWith('mariadb', 'redis')('on MariaDB', () => {
  it('needs no right to create tables, once its migration has run', async () => {
    const url = await createDatabase();
    const [user, limited] = [`u${randomBytes(6).toString('hex')}`, new URL(url)];
    limited.username = user;
    await sql(url, `CREATE USER ${user}@'${LOOPBACK}'`);
    await sql(url, `GRANT SELECT, INSERT, UPDATE, DELETE, TRIGGER ON * TO ${user}@'${LOOPBACK}'`);
    const options = { type: 'mariadb', url, entities: [Maker, Item], synchronize: true };
    const owner = await new DataSource({
      ...options,
      migrations: [CreateFreshCacheTables],
    }).initialize();
    open.push({ close: () => owner.destroy() });
    const source = await new DataSource({
      ...options,
      url: limited.href,
      synchronize: false,
    }).initialize();
    open.push({ close: () => source.destroy() });
    // With no TypeOrmModule, which would leave its pool open after a failed start.
    const providers = [{ provide: DataSource, useValue: source }];
    const imports = [
      { module: class Own {}, global: true, providers, exports: providers },
      FreshCacheModule.forRoot(),
    ];

    await expect(start(imports)).rejects.toThrow('Run the migration CreateFreshCacheTables');
    await owner.runMigrations();
    const { get, warnings } = await start(imports);
    await seed(source);
    await get('/items/1');
    expect(await get('/items/1')).toEqual([cup(), 'hit']);
    await source.manager.update(Item, 1, { name: 'mug' });
    expect(await get('/items/1')).toEqual([cup('mug'), 'miss']);
    expect(warnings).toEqual([]);

    await open.pop().close();
    await owner.undoLastMigration();
    expect(await sql(url, "SHOW TABLES LIKE 'change%'")).toEqual([]);
  });

  it("leaves the settings of the application's sessions alone", async () => {
    const { source } = await startSeeded({ type: 'mariadb', url: await createDatabase() });
    const changed = await source.query(
      `SELECT variable_name FROM information_schema.system_variables
       WHERE variable_name LIKE '%timeout' AND session_value <> global_value`,
    );
    expect(changed).toEqual([]);
  });

  it('answers, and is fresh, when Redis has died or never was there', async () => {
    const redis = await startRedis();
    const database = { type: 'mariadb', url: await createDatabase() };
    const first = await startSeeded(database, { redisUrl: redis.url });
    await eventually(async () => (await first.get('/items/1'))[1] === 'hit');
    await redis.kill();
    const second = await start([orm(database), FreshCacheModule.forRoot({ redisUrl: redis.url })]);
    expect((await second.get('/items/1'))[0]).toEqual(cup());
    await second.app.get(DataSource).manager.update(Item, 1, { name: 'mug' });
    for (const { get } of [first, second]) expect((await get('/items/1'))[0]).toEqual(cup('mug'));
  });

  // Last, since it patches TypeORM for good.
  it('works with typeorm-transactional', async () => {
    const library = await import('typeorm-transactional');
    library.initializeTransactionalContext({
      storageDriver: library.StorageDriver.ASYNC_LOCAL_STORAGE,
    });
    const options = {
      type: 'mariadb',
      url: await createDatabase(),
      entities: [Maker, Item],
      synchronize: true,
    };
    const { app, get } = await start([
      TypeOrmModule.forRootAsync({
        useFactory: () => options,
        dataSourceFactory: async () => library.addTransactionalDataSource(new DataSource(options)),
      }),
      FreshCacheModule.forRoot(),
    ]);
    await seed(app.get(DataSource));
    const items = app.get(DataSource).getRepository(Item);
    const nameOfCup = () =>
      app.get(EntityCache).wrap('cup', async () => (await items.findOneBy({ id: 1 })).name);
    const rename = (name, end) =>
      library.runInTransaction(async () => {
        await items.save({ id: 1, name });
        expect(await nameOfCup()).toBe(name);
        await end?.();
      });

    expect(await nameOfCup()).toBe('cup');
    await expect(rename('jug', () => Promise.reject(new Error('undone')))).rejects.toThrow(
      'undone',
    );
    expect([await nameOfCup(), (await get('/items/1'))[0]]).toEqual(['cup', cup()]);
    await rename('mug');
    expect([await nameOfCup(), await get('/items/1')]).toEqual(['mug', [cup('mug'), 'miss']]);
    expect((await get('/items/1'))[1]).toBe('hit');
  });
});
