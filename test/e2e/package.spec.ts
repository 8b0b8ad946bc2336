import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { GrpcClient } from '../support/grpc.js';
import {
  freePort,
  keyPath,
  LOOPBACK,
  run,
  runOrThrow,
  scratchDirectory,
  startInstance,
} from '../support/index.js';

const APPLICATION = `
import { Controller, Get, Module, Post } from '@nestjs/common';
import { NumInfoService, serve } from 'numinfo';

@Controller('visits')
class VisitsController {
  constructor(private readonly counters: NumInfoService) {}

  @Post()
  async visit(): Promise<{ visits: bigint }> {
    const counter = await this.counters.increment('visits', { create: true });
    // @ts-expect-error -- the types arrive, and not as any
    counter.info_num satisfies string;
    return { visits: counter.info_num };
  }
}

@Controller()
class HomeController {
  @Get()
  home() {
    return { home: true };
  }
}

@Module({ controllers: [VisitsController, HomeController] })
class VisitsModule {}

await serve({ imports: [VisitsModule] });
`;

const compilerOptions = {
  module: 'nodenext',
  types: ['node'],
  strict: true,
  skipLibCheck: true,
  experimentalDecorators: true,
  emitDecoratorMetadata: true,
};

/** Only the declared dependencies are within reach. */
describe('the packed package, outside the checkout', () => {
  const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
  let home: string;
  let root: string;

  beforeAll(async () => {
    home = scratchDirectory();
    root = join(home, 'node_modules/numinfo');
    mkdirSync(root, { recursive: true });
    const pack = ['pack', '--ignore-scripts', '--offline', '--pack-destination', home];
    await runOrThrow({ file: 'npm', args: pack, env: { HOME: home } });
    const tarball = join(home, `numinfo-${manifest.version}.tgz`);
    await runOrThrow({ file: 'tar', args: ['xzf', tarball, '--strip-components=1', '-C', root] });
    for (const name of [...Object.keys(manifest.dependencies), '@types/node']) {
      const link = join(home, 'node_modules', name);
      mkdirSync(dirname(link), { recursive: true });
      symlinkSync(resolve('node_modules', name), link);
    }
  });

  it('serves with its migrations, proto, console and Swagger assets', async () => {
    const GRPC_PORT = String(await freePort());
    const { http } = await startInstance(
      { GRPC_PORT },
      { entry: join(root, manifest.bin.numinfo) },
    );
    await new GrpcClient(`${LOOPBACK}:${GRPC_PORT}`).call('Set', { info_key: 'a', info_num: 7 });
    expect((await http.get(keyPath('a'))).body.info_num).toBe(7);
    expect((await http.get('/docs/swagger-ui-bundle.js')).status).toBe(200);
    for (const path of ['/', '/console/main.js', '/console/style.css', '/console/icon.svg']) {
      const { status, headers } = await http.get(path);
      expect([path, status]).toEqual([path, 200]);
      expect((await http.get(path, { 'if-none-match': headers.etag })).status).toBe(304);
    }
    const files = readdirSync(root, { recursive: true, encoding: 'utf8' });
    expect(files.filter((file) => /\.spec\.|\.env$|\.db$/.test(file))).toEqual([]);
  });

  it('gives another application its modules and their types', async () => {
    writeFileSync(join(home, 'package.json'), '{"type":"module"}');
    writeFileSync(join(home, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
    writeFileSync(join(home, 'main.ts'), APPLICATION);
    const args = [resolve('node_modules/.bin/tsc')];
    expect(await run({ file: process.execPath, args, cwd: home })).toEqual({ code: 0, output: '' });

    const { http } = await startInstance({}, { entry: join(home, 'main.js') });
    expect((await http.post('/visits')).body).toEqual({ visits: 1 });
    expect((await http.get('/')).body).toEqual({ home: true });
    expect((await http.get('/console')).text).toContain('console/main.js');
    expect((await http.get('/console/')).headers.location).toBe('../console');
  });
});
