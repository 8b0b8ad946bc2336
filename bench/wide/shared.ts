import { pathToFileURL } from 'node:url';
import { sqliteStack } from '../../test/support/index.js';
import { COUNTERS, each } from '../loads.js';
import type { Stores } from '../machine.js';
import { compare, type Trial } from '../measure.js';
import { options, timingOr } from '../options.js';
import type { Row } from '../report.js';
import type { Server } from '../servers.js';

export const timing = timingOr({ rounds: 1, seconds: 2, 'warm-up': 2 });

/** A file of the built package, because tsx emits none of the decorator metadata that Nest needs. */
export const built = <Module>(file: string) =>
  import(pathToFileURL(`dist/src/${file}`).href) as Promise<Module>;

export const engines = {
  MariaDB: (stores: Stores) => stores.create(),
  SQLite: () => sqliteStack.create(),
};

/** The entries of `table` that --loads asks for. */
export const wanted = <T>(table: Record<string, T>) =>
  Object.entries(table).filter(
    ([name]) => options.loads?.split(',').some((part) => name.includes(part)) ?? true,
  );

/** Measures one row after another. */
export async function measureEach<T>(table: Record<string, T>, trialOf: (entry: T) => Trial) {
  const rows: Row[] = [];
  for (const [load, entry] of wanted(table)) {
    const [result] = await compare([trialOf(entry)], timing);
    rows.push({ load, ...result });
  }
  return rows;
}

export async function elapsedMs(job: () => Promise<unknown>) {
  const startMs = performance.now();
  await job();
  return performance.now() - startMs;
}

export const METER = 'meter';
export const MONTH_AGO = new Date(Date.now() - 29 * 86_400_000).toISOString().slice(0, 10);

/** A counter with a rule, and a thousand changes. */
export async function addMeter({ http }: Server) {
  await http.put(`/v1/prefixes/${METER}`, { history_days: 90 });
  const operations = each(1000, () => ({ op: 'increment', info_key: METER, create: true }));
  await http.post(`${COUNTERS}/batch`, { operations });
}
