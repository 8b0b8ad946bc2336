// Installs the service from a git URL, as docs/cli.md says to, and uses it. npm clones it,
// installs every development dependency and builds, which takes too long for `npm test`.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { cleanUp, keyPath, runOrThrow, scratchDirectory, startInstance } from '../support/index.js';

try {
  // A repository of its own, since a CI's checkout is shallow, and often another user's.
  const [repository, cwd] = [scratchDirectory(), scratchDirectory()];
  const git = (...args: string[]) =>
    runOrThrow({ file: 'git', args: ['--git-dir', join(repository, '.git'), ...args] });
  await git('init');
  await git('--work-tree=.', 'add', '--all');
  await git('--work-tree=.', '-c', 'user.name=test', '-c', 'user.email=', 'commit', '-m', 'Test');

  writeFileSync(join(cwd, 'package.json'), '{}');
  const args = ['install', `git+${pathToFileURL(repository).href}`];
  // npm needs the developer's registry and cache.
  const env = { ...process.env, npm_config_prefer_offline: 'true', npm_config_audit: 'false' };
  await runOrThrow({ file: 'npm', args, cwd, env });

  const { http } = await startInstance({}, { entry: join(cwd, 'node_modules/.bin/numinfo'), cwd });
  const { body } = await http.post(`${keyPath('a')}/increment`, { by: 7, create: true });
  assert.equal(body.info_num, 7);
  assert.equal((await http.get('/docs')).status, 200);
  console.log('The service installs from a git URL, and works.');
} finally {
  await cleanUp();
}
