import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { run, runOrThrow, scratchDirectory, startInstance } from '../../support/index.js';

const PROGRAM = `
import { NumInfo, NumInfoError, type Counter } from '@numinfo/client';

export async function main(url: string, key: string) {
  const counters = new NumInfo({ url });
  const counter: Counter = await counters.increment(key, { by: 2n ** 62n + 1n, create: true });
  const { sum } = await counters.sum({ prefix: key });
  const refusal: unknown = await counters
    // @ts-expect-error The types know the fields.
    .increment(key, { amount: 1 })
    .catch((error: unknown) => error);
  // @ts-expect-error They arrive, and not as any.
  counter.info_num satisfies number;
  for await (const { info_num } of counters.watch([key])) {
    console.log(info_num, sum - counter.info_num, refusal instanceof NumInfoError && refusal.field);
    break;
  }
}
`;

describe('the packed client, outside the checkout', () => {
  let cwd: string;
  const node = (...args) => run({ file: process.execPath, args, cwd });
  const tsc = (flags) =>
    node(
      resolve('node_modules/.bin/tsc'),
      ...`--strict --exactOptionalPropertyTypes --module nodenext ${flags}`.split(' '),
    );

  beforeAll(async () => {
    cwd = scratchDirectory();
    const npm = (where, ...args) =>
      runOrThrow({ file: 'npm', args: [...args, '--offline'], cwd: where, env: { HOME: cwd } });
    const { version } = JSON.parse(readFileSync('libs/client/package.json', 'utf8'));
    await npm('.', 'pack', './libs/client', '--pack-destination', cwd);
    writeFileSync(join(cwd, 'package.json'), '{}');
    await npm(cwd, 'install', `./numinfo-client-${version}.tgz`, '--no-audit');
    for (const file of ['program.mts', 'program.cts']) writeFileSync(join(cwd, file), PROGRAM);
  });

  it('brings no other package, and no tests', () => {
    const files = readdirSync(join(cwd, 'node_modules'), { recursive: true, encoding: 'utf8' });
    expect(
      files.filter((file) => !/^(@numinfo|\.package-lock)/.test(file) || file.includes('.spec.')),
    ).toEqual([]);
    expect(files).toEqual(
      expect.arrayContaining(['@numinfo/client/README.md', '@numinfo/client/LICENSE']),
    );
  });

  it("type-checks strictly with a browser's types or with Node's, and runs from ESM and CommonJS", async () => {
    const ofNode = `--lib esnext --types node --typeRoots ${resolve('node_modules/@types')}`;
    expect(await tsc('--noEmit --lib es2022,dom program.mts')).toEqual({ code: 0, output: '' });
    expect(await tsc(`${ofNode} program.mts program.cts`)).toEqual({ code: 0, output: '' });
    expect(readFileSync(join(cwd, 'program.cjs'), 'utf8')).toContain('require("@numinfo/client")');

    const { url } = await startInstance();
    for (const file of ['program.mjs', 'program.cjs']) {
      // The process must end by itself: the client leaves no timer or stream behind.
      const result = await node(
        '-e',
        `import('./${file}').then(({ main }) => main('${url}', '${file}'))`,
      );
      expect(result).toEqual({ code: 0, output: '4611686018427387905n 0n amount\n' });
    }
  });
});
