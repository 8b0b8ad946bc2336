import { Counter, Histogram, Registry } from 'prom-client';

/** What this process has done. No label ever holds a caller's text. */
export const registry = new Registry();

/** Hot paths add to plain fields, which become one labelled counter at each scrape. */
export function counts<Fields extends Record<string, number>>(
  [name, label]: [string, string],
  help: string,
  fields: Fields,
): Fields {
  new Counter({
    name,
    help,
    labelNames: [label],
    registers: [registry],
    collect() {
      this.reset();
      for (const [value, count] of Object.entries(fields)) this.inc({ [label]: value }, count);
    },
  });
  return fields;
}

const histogram = (name: string, help: string, buckets: number[]) =>
  new Histogram({ name, help, buckets, registers: [registry] });

const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5];

export const metrics = {
  reads: counts(['numinfo_reads_total', 'level'], 'Reads, by the level that answered.', {
    memory: 0,
    redis: 0,
    database: 0,
  }),
  loads: counts(
    ['numinfo_loads_total', 'source'],
    'Values fetched for memory. Concurrent misses share one.',
    { redis: 0, database: 0 },
  ),
  sheds: counts<Record<string, number>>(
    ['numinfo_shed_total', 'limit'],
    'Requests and connections turned away, by what ran out.',
    {},
  ),

  choreFailures: counts<Record<string, number>>(
    ['numinfo_chore_failures_total', 'chore'],
    'Background work that failed.',
    {},
  ),
  batchSize: histogram(
    'numinfo_commit_batch_size',
    'Write requests that shared a commit.',
    [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024],
  ),
  commitSeconds: histogram(
    'numinfo_commit_duration_seconds',
    'From asking for a connection until COMMIT returned.',
    SECONDS,
  ),
  acknowledgementSeconds: histogram(
    'numinfo_acknowledgement_duration_seconds',
    'From COMMIT until no cache could serve the old value.',
    SECONDS,
  ),
};

/** Makes a limit show in the metrics from the start, and returns what counts a refusal under it. */
export function shedCounter(limit: string): () => void {
  const { sheds } = metrics;
  sheds[limit] ??= 0;
  return () => void (sheds[limit] = (sheds[limit] ?? 0) + 1);
}
