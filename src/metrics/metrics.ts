import { Counter, Histogram, Registry } from 'prom-client';
import { PROBLEM_STATUS } from '../common/index.js';

/** What this process has done. No label ever holds a caller's text. */
export const registry = new Registry();

/** Hot paths add to plain fields, which become one labelled counter at each scrape. */
function counts<Fields extends Record<string, number>>(
  { name, help, label }: Record<'name' | 'help' | 'label', string>,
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
  reads: counts(
    { name: 'numinfo_reads_total', help: 'Reads, by the level that answered.', label: 'level' },
    { memory: 0, redis: 0, database: 0 },
  ),
  loads: counts(
    {
      name: 'numinfo_loads_total',
      help: 'Values fetched for memory. Concurrent misses share one.',
      label: 'source',
    },
    { redis: 0, database: 0 },
  ),
  sheds: counts(
    {
      name: 'numinfo_shed_total',
      help: 'Requests and connections turned away, by what ran out.',
      label: 'limit',
    },
    {
      cpu: 0,
      connections: 0,
      buffers: 0,
      read_queue: 0,
      write_queue: 0,
      scans: 0,
      lookups: 0,
      watches: 0,
    },
  ),
  problems: counts<Record<string, number>>(
    { name: 'numinfo_problems_total', help: 'Error responses, by code.', label: 'code' },
    Object.fromEntries(Object.keys(PROBLEM_STATUS).map((code) => [code, 0])),
  ),
  choreFailures: counts<Record<string, number>>(
    { name: 'numinfo_chore_failures_total', help: 'Background work that failed.', label: 'chore' },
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
