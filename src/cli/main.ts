import { createRequire } from 'node:module';
import { parseArguments, UsageError, type Invocation } from './arguments.js';

const HELP = `Usage: numinfo [command]

Named 64-bit counters, served through a cache that is never stale.

  numinfo                           Serve. Settings come from the environment or .env.
  numinfo migrate [--check]         Update the schema at DATABASE_URL, adopting the table of
                                    the earlier Go service. --check only reports.
  numinfo copy --from URL --to URL  Copy a database into one that holds no counters.
  numinfo --help, -h
  numinfo --version, -v

A URL is sqlite:path or mysql://user:password@host:3306/database.`;

export async function main(args: string[]): Promise<void> {
  try {
    await run(parseArguments(args));
  } catch (error) {
    if (error instanceof UsageError) {
      console.error(`numinfo: ${error.message}. See numinfo --help.`);
      process.exit(2);
    }
    const { StartError } = await import('#cache');
    console.error(error instanceof StartError ? `numinfo: ${error.message}` : error);
    process.exit(1);
  }
}

/** Each command loads its own code, so that --help does not wait for Nest. */
async function run(invocation: Invocation): Promise<unknown> {
  switch (invocation.command) {
    case 'help':
      console.log(HELP);
      return;
    case 'version': {
      const manifest: unknown = createRequire(import.meta.url)('numinfo/package.json');
      console.log((manifest as { version: string }).version);
      return;
    }
    case 'serve':
      return (await import('../serve.js')).serve();
    case 'migrate':
      return (await import('./migrate.js')).migrateCommand(invocation);
    case 'copy':
      return (await import('./copy/copy.js')).copyCommand(invocation);
  }
}
