import { copyFileSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { run, scratchDirectory, startInstance, type Instance } from '../support/index.js';
import { CLIENT_TYPES, clientTypes } from './client-types.js';

const DOCUMENT = resolve('docs/openapi.json');

describe('docs/openapi.json', () => {
  let instance: Instance;

  beforeAll(async () => {
    instance = await startInstance();
  });

  it('is what the service serves (if not: npm run openapi)', async () => {
    const { body } = await instance.http.get('/docs-json');
    expect(JSON.parse(readFileSync(DOCUMENT, 'utf8'))).toEqual(body);
  });

  it('is what the types of @numinfo/client were made from (if not: npm run openapi)', async () => {
    expect(readFileSync(CLIENT_TYPES, 'utf8')).toBe(await clientTypes());
  });

  it('generates a client that type-checks and works', async () => {
    const cwd = scratchDirectory();
    symlinkSync(resolve('node_modules'), join(cwd, 'node_modules'));
    writeFileSync(join(cwd, 'package.json'), '{"type": "module"}');
    copyFileSync('test/contract/client.ts', join(cwd, 'client.ts'));
    const node = async (...args: string[]) => {
      const result = await run({ file: process.execPath, args, cwd });
      expect(result).toEqual({ code: 0, output: result.output });
      return result.output;
    };

    const generate = ['-o', 'numinfo.d.ts', '--default-non-nullable=false'];
    await node('node_modules/.bin/openapi-typescript', DOCUMENT, ...generate);
    const strictly = '--strict --skipLibCheck --module nodenext --types node'.split(' ');
    await node('node_modules/.bin/tsc', ...strictly, 'client.ts');
    expect(JSON.parse(await node('client.js', instance.url))).toEqual({
      created: 2,
      refused: ['out_of_bounds', 1],
      read: 1,
      found: [7, null],
      mistyped: 'value',
    });
  });
});
