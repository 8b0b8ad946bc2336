import { cleanUp } from '../cleanup.js';
import { MAIN } from '../instance.js';
import { sharedServerUrl } from '../mysql.js';
import { missingPrograms } from '../programs.js';
import { stacks } from '../stacks.js';
import { bundle } from './bundle.js';

/** TEST_UNBUNDLED=1 runs dist/ as it is, for stack traces that name its files. */
async function shareBundle(): Promise<void> {
  if (!process.env.TEST_UNBUNDLED) process.env.NUMINFO_TEST_BUNDLE = await bundle(MAIN);
}

/** Bundles the service, starts one database server for each stack, and returns what ends the run. */
export async function startSharedServers(): Promise<() => Promise<void>> {
  const missing = missingPrograms()
    .map((advice) => `\n  ${advice}`)
    .join('');
  if (missing && process.env.CI) throw new Error(`CI must run every test, but:${missing}`);

  const engines = stacks.flatMap(({ engine }) => (engine === 'sqlite' ? [] : [engine]));
  await Promise.all([shareBundle(), ...engines.map(sharedServerUrl)]);

  return async () => {
    await cleanUp();
    if (missing) console.warn(`\nTests that need these programs were left out:${missing}\n`);
  };
}
