import { createRequire } from 'node:module';
import { parseArguments, UsageError, type Invocation } from './arguments.js';
import { limitHeapGrowth, limitYoungHeap, spareSmallHeap } from './heap.js';

const HELP = `Usage: numinfo [command]

Named 64-bit counters, served through a cache that is never stale.

  numinfo                           Serve. Settings come from the environment or .env.
  numinfo migrate [--check]         Update the schema at DATABASE_URL, adopting the table of
                                    the earlier Go service. --check only reports.
  numinfo copy --from URL --to URL  Copy a database into one that holds no counters.
  numinfo export                    Write one snapshot of the counters at DATABASE_URL.
      --prefix TEXT                 Only keys that start with this.
      --format csv|jsonl            csv, unless the file's name says otherwise.
      --output FILE, -o FILE        In place of standard output.
  numinfo import FILE|-|redis://... Check all rows, then write them. Run it again to go on.
      --prefix TEXT                 Put this before each key.
      --on-conflict fail|skip|set|add  For a counter that exists; fail by default.
      --dry-run                     Only check.
      --match PATTERN               Which keys of Redis to read.
      --again                       Start from the first row, whatever was imported before.
  numinfo --help, -h
  numinfo --version, -v

A URL is sqlite:path or mysql://user:password@host:3306/database.`;

export async function main(args: string[]): Promise<void> {
  limitHeapGrowth();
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
      spareSmallHeap();
      return (await import('../serve.js')).serve();
    case 'migrate':
      return (await import('./migrate.js')).migrateCommand(invocation);
    case 'export':
      limitYoungHeap();
      return (await import('./export.js')).exportCommand(invocation);
    case 'import':
      limitYoungHeap();
      return (await import('./import/import.js')).importCommand(invocation);
    case 'copy':
      return (await import('./copy/copy.js')).copyCommand(invocation);
  }
}
