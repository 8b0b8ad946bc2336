import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import rootConfig from '../../../jest.config.js';
import {
  eventually,
  run,
  runOrThrow,
  scratchDirectory,
  stacks,
  startInstance,
} from '../../support/index.js';

const read = (...path) => readFileSync(join(...path), 'utf8');
const json = (...path) => JSON.parse(read(...path));
const filesIn = (folder, ending) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith(ending))
    .map((file) => join(folder, file));
const copyShop = (to) =>
  cpSync('examples/shop', to, {
    recursive: true,
    filter: (path) => !['node_modules', 'dist'].includes(basename(path)),
  });

const manifest = json('libs/cache/package.json');
const ANN = { authorization: 'Bearer ann' };

describe('the packed cache, in examples/shop', () => {
  let home: string;
  let shop: string;
  let installed: string;
  const node = (cwd, ...args) => run({ file: process.execPath, args, cwd });
  const jest = (cwd) =>
    node(cwd, 'node_modules/jest/bin/jest.js', '-i', `--cacheDirectory=${home}/jest`);

  beforeAll(async () => {
    home = scratchDirectory();
    shop = join(home, 'examples/shop');
    installed = join(shop, 'node_modules/@numinfo/cache');
    copyShop(shop);
    // npm needs the developer's registry and cache.
    const npm = (cwd, ...args) => runOrThrow({ file: 'npm', args, cwd, env: process.env });
    await npm('.', 'pack', './libs/cache', '--pack-destination', home);
    await npm(shop, 'ci', '--ignore-scripts', '--prefer-offline', '--no-audit');
    // TypeORM 0.3 asks for a version that would have to be compiled.
    const sqlite = join(shop, 'node_modules/better-sqlite3');
    rmSync(sqlite, { recursive: true });
    symlinkSync(resolve('node_modules/better-sqlite3'), sqlite);

    // This checks the package's types too, where no Fastify, gRPC or SQLite has any.
    const tsc = ['node_modules/typescript/bin/tsc', '-p', 'tsconfig.build.json'];
    expect(await node(shop, ...tsc, '--skipLibCheck', 'false')).toEqual({ code: 0, output: '' });
  }, 300_000);

  it("depends on just what it imports, at the root's versions", () => {
    const imported = filesIn(join(installed, 'dist/cjs'), '.js')
      .flatMap((file) => [...read(file).matchAll(/require\("(?!\.|node:)(.+?)"\)/g)])
      .map(([, name]) => name);
    const { dependencies, peerDependencies } = manifest;
    const declared = Object.keys({ ...dependencies, ...peerDependencies });
    expect(new Set([...imported, 'reflect-metadata'])).toEqual(new Set(declared));
    expect(json('package.json').dependencies).toMatchObject(dependencies);
    const locked = json(shop, 'package-lock.json').packages['node_modules/@numinfo/cache'];
    expect([locked.dependencies, locked.peerDependencies]).toEqual([
      dependencies,
      peerDependencies,
    ]);
    expect(read(installed, 'LICENSE')).toBe(read('LICENSE'));
  });

  it('brings no Fastify, gRPC or SQLite', () => {
    const { packages } = json(shop, 'node_modules/.package-lock.json');
    const unwanted = /fastify|grpc|sqlite/;
    // The shop asks for this one itself, and no package does.
    expect(Object.keys(packages).filter((path) => unwanted.test(path))).toEqual([
      'node_modules/better-sqlite3',
    ]);
    const asked = Object.values(packages).flatMap((each) =>
      Object.keys({ ...each.dependencies, ...each.optionalDependencies }),
    );
    expect(asked.filter((name) => unwanted.test(name))).toEqual([]);
  });

  it('exports the same to ESM and to CommonJS', async () => {
    const script = `import('@numinfo/cache').then((esm) => {
      for (const each of [esm, require('@numinfo/cache')]) console.log(Object.keys(each).sort().join());
    })`;
    const names =
      'Cached,CreateFreshCacheTables,EntityCache,FreshCacheModule,Problem,cacheMetrics\n';
    expect(await node(shop, '-e', script)).toEqual({ code: 0, output: names + names });
  });

  it.concurrent("passes the shop's tests, and ours for Express, under ts-jest", async () => {
    cpSync('test/e2e/cache/express.fixture.ts', join(shop, 'test/express.spec.ts'));
    expect(await jest(shop)).toEqual({
      code: 0,
      output: expect.stringContaining('9 passed, 9 total'),
    });
  });

  it.concurrent(
    "is one module and one decorator a route, and the shop's tests pass without",
    async () => {
      const plain = join(home, 'plain');
      copyShop(plain);
      symlinkSync(join(shop, 'node_modules'), join(plain, 'node_modules'));
      const stripped = [];
      for (const file of ['src', 'test'].flatMap((folder) =>
        filesIn(join(plain, folder), '.ts').sort(),
      )) {
        const text = read(file).replace(/^.*(Cached|FreshCache|@numinfo).*\n/gm, (line) => {
          stripped.push(line.trim());
          return '';
        });
        writeFileSync(file, text);
      }
      expect(stripped).toEqual([
        "import { FreshCacheModule } from '@numinfo/cache';",
        'FreshCacheModule.forRoot({ redisUrl: process.env.REDIS_URL }),',
        "import { Cached } from '@numinfo/cache';",
        '@Cached({ per: (request) => request.user.id })',
        "import { Cached } from '@numinfo/cache';",
        ...Array(3).fill('@Cached({ shared: true })'),
      ]);
      expect(await jest(plain)).toEqual({
        code: 0,
        output: expect.stringContaining('5 passed, 5 total'),
      });
    },
  );

  it.concurrent("passes the differential test with the shop's TypeORM", async () => {
    const [unit] = rootConfig.projects;
    const config = {
      ...unit,
      rootDir: resolve('.'),
      testTimeout: rootConfig.testTimeout,
      testMatch: ['<rootDir>/test/e2e/cache/differential.spec.ts'],
      moduleNameMapper: {
        '^typeorm$': join(shop, 'node_modules/typeorm/index.js'),
        ...unit.moduleNameMapper,
      },
    };
    const args = [
      '--experimental-vm-modules',
      'node_modules/jest/bin/jest.js',
      '-c',
      JSON.stringify(config),
    ];
    const env = { ...process.env, TEST_STACKS: 'sqlite,mariadb', DIFFERENTIAL_STEPS: '150' };
    const result = await run({ file: process.execPath, args, env });
    expect(result).toEqual({ code: 0, output: expect.stringContaining('Test Suites: 1 passed') });
  });

  it.each(stacks)('hits, is fresh, and invalidates by row on $name', async ({ engine, create }) => {
    const env = engine === 'sqlite' ? {} : await create();
    const start = () => startInstance(env, { entry: join(shop, 'dist/main.js') });
    const writer = await start();
    const reader = engine === 'sqlite' ? writer : await start();
    const write = async (method, path, body) =>
      expect((await writer.http.request(method, path, body, ANN)).status).toBeLessThan(300);
    for (let id = 1; id <= 11; id++) await write('POST', '/products', { name: `p${id}`, price: 1 });
    await write('POST', '/products/1/reviews', { stars: 5 });
    await write('POST', '/orders', { productId: 1 });

    const paths = ['/products/1', '/products/1/reviews', '/products?page=0', '/orders'];
    const readAll = () => Promise.all(paths.map((path) => reader.http.get(path, ANN)));
    const levels = async () => (await readAll()).map(({ level }) => level);
    const hits = paths.map(() => 'memory');
    await eventually(async () => String(await levels()) === String(hits));
    await write('PATCH', '/products/11', { price: 2 });
    await write('POST', '/products/11/reviews', { stars: 1 });
    expect(await levels()).toEqual(hits);

    for (let price = 100; price < 110; price++) {
      await write('PATCH', '/products/1', { price });
      for (const { text } of await readAll()) expect(text).toContain(`"price":${price}`);
    }
    await write('POST', '/products/1/reviews', { stars: 3 });
    expect((await reader.http.get('/products/1/reviews')).body.reviews).toHaveLength(2);
    const shared = { level: reader === writer ? 'memory' : 'redis', body: { price: 109 } };
    expect(await writer.http.get('/products/1')).toMatchObject(shared);

    for (const instance of new Set([writer, reader])) {
      await instance.stop();
      expect(instance.output).not.toMatch(/WARN|ERROR/);
    }
  });
});
