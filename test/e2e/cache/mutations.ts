// Shows that the differential test fails without any one rule, by running it on altered copies of
// the cache. It needs MariaDB and Redis. Arguments pick the mutants whose names contain them.
//
//     npm run mutations -- [name ...]
import 'reflect-metadata';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { transformSync } from '@swc/core';
import { cleanUp, mariadbStack, scratchDirectory, sqliteStack } from '../../support/index.js';
import { cornersFor, tryCorner } from './corners.js';
import { MUTANTS, type Mutant } from './mutants.js';
import { Pair, Stale, type Library } from './pair.js';
import { walk } from './walk.js';

const SOURCE = 'libs/cache/src';

const compile = (text: string) =>
  transformSync(text, {
    jsc: {
      target: 'esnext',
      parser: { syntax: 'typescript', decorators: true },
      transform: { legacyDecorator: true, decoratorMetadata: true, useDefineForClassFields: false },
    },
  }).code;

const read = (file: string) => readFileSync(join(SOURCE, file), 'utf8');
const ORIGINAL = new Map(
  readdirSync(SOURCE, { recursive: true, encoding: 'utf8' })
    .filter((file) => /(?<!\.spec)\.ts$/.test(file))
    .map((file) => [file, compile(read(file))]),
);

function altered({ name, file, from, to }: Mutant): string {
  const parts = read(file).split(from);
  if (parts.length !== 2)
    throw new Error(`"${name}" matches ${parts.length - 1} places in ${file}`);
  return parts.join(to);
}

async function load(mutant?: Mutant): Promise<Library> {
  const directory = scratchDirectory();
  symlinkSync(resolve('node_modules'), join(directory, 'node_modules'));
  writeFileSync(join(directory, 'package.json'), '{ "type": "module" }');
  for (const [file, code] of ORIGINAL) {
    const path = join(directory, file.replace(/ts$/, 'js'));
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, file === mutant?.file ? compile(altered(mutant)) : code);
  }
  return {
    ...(await import(`${directory}/index.js`)),
    ...(await import(`${directory}/public.js`)),
  };
}

/** The read that went stale, if one did. No other failure counts. */
async function staleRead(needsServer: boolean, mutant?: Mutant): Promise<string | undefined> {
  try {
    const pair = await Pair.start(await load(mutant), needsServer ? mariadbStack : sqliteStack);
    for (const corner of cornersFor(pair.engine)) await tryCorner(pair, corner);
    await walk(pair);
    return undefined;
  } catch (error) {
    if (error instanceof Stale) return error.message.split('\n')[0];
    throw error;
  } finally {
    await cleanUp();
  }
}

const names = process.argv.slice(2);
const chosen = MUTANTS.filter(({ name }) => !names.length || names.some((it) => name.includes(it)));
chosen.forEach(altered);
for (const needsServer of new Set(chosen.map((mutant) => mutant.needsServer))) {
  const stale = await staleRead(needsServer);
  if (stale) throw new Error(`The unaltered cache fails at ${stale}`);
}

let survivors = 0;
for (const mutant of chosen) {
  const stale = await staleRead(mutant.needsServer, mutant);
  survivors += Number(!stale);
  console.log(
    stale ? `killed    ${mutant.name}: ${stale.slice(0, 80)}` : `SURVIVED  ${mutant.name}`,
  );
}
console.log(`${chosen.length - survivors} of ${chosen.length} mutants were killed.`);
process.exitCode = Number(survivors > 0);
