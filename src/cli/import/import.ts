import { resolve } from 'node:path';
import { setImmediate as endOfTurn } from 'node:timers/promises';
import { Presets, SingleBar } from 'cli-progress';
import { digest, messageOf, Problem, redisName, redisUrl, StartError } from '#cache';
import { orProblem } from '../../common/index.js';
import { databaseName, Settings } from '../../config/index.js';
import { failure } from '../../database/index.js';
import type { ImportedRow, Importer, ImportStep, Progress } from '../../num-info/index.js';
import { Faults } from './faults.js';
import { fileRows } from './file.js';
import { RedisSource } from './redis.js';
import { rowOf, type Found } from './row.js';
import { Spool, type Spooled } from './spool.js';
import { withImporter } from './target.js';

export interface ImportOptions {
  source: string;
  prefix?: string;
  match?: string;
  onConflict: ImportedRow['on_conflict'];
  dryRun: boolean;
  again: boolean;
}

const ROWS_PER_STEP = 1000;
const STEPS_AT_ONCE = 2;
const BAR = {
  format: '{bar} {percentage}% | {value}/{total} rows | {step}',
  linewrap: true,
  noTTYOutput: true,
  notTTYSchedule: 5000,
};

export async function importCommand(options: ImportOptions): Promise<void> {
  const { source, prefix = '', match, onConflict, dryRun } = options;
  const settings = new Settings();
  const redis = source.includes('://') ? redisAt(source) : undefined;
  const name = redis
    ? `Redis at ${redisName(redis)}`
    : source === '-'
      ? 'standard input'
      : resolve(source);
  console.log(`Importing from ${name} to ${databaseName(settings.database)}.`);

  const reader = redis && new RedisSource(redis, match);
  const spool = await spooled(reader?.rows() ?? fileRows(source), prefix).catch(failure('import'));
  if (reader?.skipped) console.log(`Left out, as not integers: ${reader.skipped}.`);
  const origin = JSON.stringify([name, match, prefix, onConflict]);
  // Redis may have changed since a run that broke off, so its import goes by where it is.
  const id = digest(redis ? origin : onConflict + spool.digest());
  const fresh = { id, source: digest(origin), last_key: '', is_done: 0 };
  await withImporter(settings, dryRun, (importer) => run(importer, spool, fresh, options)).catch(
    failure('import'),
  );
}

function redisAt(url: string) {
  try {
    return redisUrl(url);
  } catch (error) {
    throw new StartError(`The source's URL ${messageOf(error)}`);
  }
}

async function spooled(runs: AsyncIterable<Found[]>, prefix: string): Promise<Spool> {
  const [spool, faults] = [new Spool(), new Faults()];
  for await (const run of runs) {
    for (const found of run) {
      const row = orProblem(() => rowOf(found.read(), prefix));
      if (row instanceof Problem) faults.add(found.place, row.message);
      else spool.add(row, found.place);
    }
  }
  for (const { info_key, place, first } of spool.sort()) {
    faults.add(place, `the key ${JSON.stringify(info_key)} is also at ${first}`);
  }
  faults.throwIfAny();
  return spool;
}

async function run(importer: Importer, spool: Spool, fresh: Progress, options: ImportOptions) {
  const { onConflict, dryRun, again } = options;
  const earlier = await importer.earlierRuns(fresh);
  const same = earlier.find(({ id }) => id === fresh.id);
  const broken = earlier.filter((each) => each !== same && !each.is_done && each.last_key !== '');
  if (onConflict === 'add' && !again && broken.length > 0) {
    throw new StartError(
      `An import from here with other rows broke off after the key ${JSON.stringify(broken[0]?.last_key)}. Run that one again, or pass --again to add all of these.`,
    );
  }
  if (same?.is_done && onConflict === 'add' && !again) {
    console.log(
      'These rows have been added before, so nothing was changed. Pass --again to add them once more.',
    );
    return;
  }
  const progress = same && !again ? same : fresh;
  const total = spool.countAfter(progress.last_key);
  if (total < spool.size)
    console.log(`Going on after ${spool.size - total} rows that are in already.`);
  const stepsOf = (rows: Spooled[]) =>
    rows.map((row): ImportStep => ({
      op: 'import',
      target: row.info_key,
      input: { ...row, on_conflict: onConflict },
      when: {},
    }));

  const faults = new Faults();
  let existing = 0;
  await inRuns('checking', spool, progress, total, async (rows) => {
    for (const [index, verdict] of (await importer.check(stepsOf(rows))).entries()) {
      if (verdict instanceof Problem) faults.add(rows[index]?.place ?? '', causeOf(verdict));
      else if (verdict) existing++;
    }
  });
  faults.throwIfAny();
  const fate = { fail: '', skip: ', to skip', set: ', to set', add: ', to add to' }[onConflict];
  console.log(`New counters: ${total - existing}. Existing ones${fate}: ${existing}.`);
  if (dryRun) {
    console.log('Nothing was changed.');
    return;
  }

  if (progress === fresh && total > 0)
    await importer.begin(fresh, [...broken, ...(same ? [same] : [])]);
  await inRuns('writing', spool, progress, total, async (rows, isLast) => {
    const refusal = await importer.write(stepsOf(rows), progress, isLast);
    if (!refusal) return;
    const place = rows[refusal.facts.operation_index as number]?.place ?? '';
    throw new StartError(
      `${place}: ${causeOf(refusal)} That changed after the check. Run the same import again to go on.`,
    );
  });
  await importer.acknowledged;
  console.log(`Imported rows: ${total}.`);
  // To add the same rows twice is far likelier a retry than a wish.
  if (onConflict !== 'add') await importer.forget(progress);
}

const causeOf = ({ code, message }: Problem) =>
  code === 'key_exists' ? `${message} --on-conflict can skip, set or add.` : message;

async function inRuns(
  step: string,
  spool: Spool,
  { last_key }: Progress,
  total: number,
  work: (rows: Spooled[], isLast: boolean) => Promise<void>,
): Promise<void> {
  const bar = total > ROWS_PER_STEP ? new SingleBar(BAR, Presets.shades_classic) : undefined;
  bar?.start(total, 0, { step });
  const running: Promise<void>[] = [];
  try {
    let done = 0;
    for (const rows of spool.after(last_key, ROWS_PER_STEP)) {
      const step = work(rows, (done += rows.length) === total);
      step.catch(() => undefined);
      // One is made ready while the database works on another.
      if (running.push(step) === STEPS_AT_ONCE) await running.shift();
      bar?.update(done);
      // On SQLite a step never yields, and what each leaves to the next turn would pile up.
      await endOfTurn();
    }
    for (const step of running) await step;
  } finally {
    await Promise.allSettled(running);
    bar?.stop();
  }
}
