import { Presets, SingleBar } from 'cli-progress';
import { messageOf, StartError, type DatabaseLocation } from '#cache';
import { databaseName, databaseUrl, meantValue } from '../../config/index.js';
import * as schema from '../../database/index.js';
import { Source } from './source.js';
import { Target } from './target.js';

const BAR = { format: '{bar} {percentage}% | {value}/{total} rows | {step}', linewrap: true };

export async function copyCommand(urls: { from: string; to: string }): Promise<void> {
  const [from, to] = [locationOf('--from', urls.from), locationOf('--to', urls.to)];
  console.log(`Copying from ${databaseName(from)} to ${databaseName(to)}.`);
  const missing = schema.missingFileOf(from);
  if (missing) throw new StartError(`--from names ${missing}, which does not exist.`);
  const withTarget = (work: (target: Target) => Promise<void>) =>
    schema.withSchemaLock(
      schema.migrationSource(to, 'serve'),
      (runner) => work(new Target(runner)),
      '--to',
    );

  await schema
    .withConnection(schema.migrationSource(from, 'read'), '--from', async (runner) => {
      const source = new Source(runner);
      await source.check();
      const identity = await schema.identityOf(runner);
      // Two sessions, since the mark of an unfinished copy must be committed before the rest.
      await withTarget((target) => target.prepare(identity));
      await withTarget((target) => transfer(source, target));
    })
    .catch(schema.failure('copy'));
}

async function transfer(source: Source, target: Target): Promise<void> {
  const skipped = await source.otherTables();
  const { revision, counts, nextIds } = await source.snapshot();
  await target.begin(nextIds);
  const total = [...counts.values()].reduce((sum, count) => sum + count);
  await copyRows(source, target, total);
  const reached = await target.finish(revision);

  const amounts = [...counts]
    .flatMap(([{ noun }, count]) => (noun ? `${noun}: ${count}` : []))
    .join(', ');
  console.log(`Copied ${amounts}. The revision is ${reached}.`);
  if (skipped.length > 0) {
    console.log(`NOT copied, since NumInfo did not make these tables: ${skipped.join(', ')}.`);
  }
  console.log('Later writes to --from will not reach the copy. Point DATABASE_URL at the copy.');
}

/** The second reading also finds changes that take no revision, such as those made by hand. */
async function copyRows(source: Source, target: Target, total: number): Promise<void> {
  const bar = new SingleBar(BAR, Presets.shades_classic);
  bar.start(total, 0, { step: 'copying' });
  try {
    const copied = await source.scan(async (table, rows) => {
      await target.insert(table, rows);
      bar.increment(rows.length);
    });
    bar.update({ step: 'checking' });
    await target.verify();
    await source.snapshot();
    if ((await source.scan()) !== copied) {
      throw new StartError(
        '--from was written to during the copy, so nothing was copied. Stop its instances, and run this again.',
      );
    }
    bar.update({ step: 'checked' });
  } finally {
    bar.stop();
  }
}

function locationOf(option: string, url: string): DatabaseLocation {
  try {
    return databaseUrl(meantValue(url));
  } catch (error) {
    throw new StartError(`${option} ${messageOf(error)}`);
  }
}
