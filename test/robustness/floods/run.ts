/**
 * Floods a throwaway instance, and checks that other callers do not notice.
 *
 *     npm run floods -- [name ...]
 */
import { readdirSync } from 'node:fs';
import { runChecks } from '../run-checks.js';
import type { Flood } from './flood.js';

const all = readdirSync(import.meta.dirname).flatMap(
  (file) => /^(.*)\.flood\.ts$/.exec(file)?.[1] ?? [],
);
const names = process.argv.length > 2 ? process.argv.slice(2) : all;
if (names.some((name) => !all.includes(name))) {
  console.log(`Usage: npm run floods -- [${all.join(' ')}]`);
  process.exit(2);
}

for (const name of names) {
  console.log(`\n# ${name}`);
  const { flood }: { flood: Flood } = await import(`./${name}.flood.js`);
  await runChecks(flood);
}
