import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { run, runCli, scratchDirectory, stacks } from '../../support/index.js';

/** The built service, with these files beside it. There, `numinfo` names the copy. */
function copyWith(files: Record<string, string>) {
  const home = scratchDirectory();
  for (const path of [
    'package.json',
    'proto',
    ...readdirSync('dist').map((name) => `dist/${name}`),
  ]) {
    cpSync(path, join(home, path), { recursive: true });
  }
  symlinkSync(resolve('node_modules'), join(home, 'node_modules'));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text);
  }
  return home;
}

const ENTITY = `
import { Entity, PrimaryColumn } from 'typeorm';
export class Note {}
PrimaryColumn('integer')(Note.prototype, 'id');
Entity('note')(Note);
`;

const SPEC = `
import { Test } from '@nestjs/testing';
import { AppModule, NumInfoAdapter, NumInfoService, Settings } from 'numinfo';

it('counts', async () => {
  const settings = new Settings({ DATABASE_URL: 'sqlite:test.db' });
  const module = await Test.createTestingModule({ imports: [AppModule.forRoot({ settings })] }).compile();
  const app = await module.createNestApplication(new NumInfoAdapter()).init();
  const { info_num } = await app.get(NumInfoService).increment('a', { create: true });
  await app.close();
  expect(String(info_num)).toBe('1');
});
`;

describe("a module author's tools", () => {
  it.each(stacks)('generate a migration for just the new entity on $name', async ({ create }) => {
    const cwd = copyWith({ 'dist/src/notes/note.entity.js': ENTITY });
    const env = await create();
    expect((await runCli(['migrate'], env)).code).toBe(0);
    const cli =
      'node_modules/typeorm/cli.js -d dist/ormconfig.js migration:generate notes --dryrun';
    const { output } = await run({ file: process.execPath, args: cli.split(' '), cwd, env });
    expect(output.match(/query\(`\w+ TABLE \W+\w+|query\(.*/g)).toEqual([
      expect.stringMatching(/CREATE TABLE \W+note$/),
      expect.stringMatching(/DROP TABLE \W+note$/),
    ]);
  });

  it("run a test under ts-jest, with the guide's configuration", async () => {
    const [, config] = /```js\n(.*?)```/s.exec(readFileSync('docs/modules.md', 'utf8'));
    const compilerOptions = { module: 'nodenext', target: 'es2024', isolatedModules: true };
    const cwd = copyWith({
      'jest.config.js': config,
      'tsconfig.json': JSON.stringify({ compilerOptions }),
      'counts.spec.ts': SPEC,
    });
    const args = [
      '--experimental-vm-modules',
      'node_modules/jest/bin/jest.js',
      '--cacheDirectory=cache',
    ];
    const result = await run({ file: process.execPath, args, cwd });
    expect(result).toEqual({ code: 0, output: expect.stringContaining('1 passed, 1 total') });
  });
});
