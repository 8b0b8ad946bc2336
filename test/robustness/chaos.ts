import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { cleanUp, has } from '../support/index.js';
import { faultsOf } from './faults.js';
import { runChaos } from './run.js';
import { SERVICE, startWorld, type World, type WorldOptions } from './world.js';

const usage = `Usage: npm run chaos -- [options]
  --seed TEXT      replay this seed's fault schedule (default: a new seed)
  --operations N   run whole rounds of faults until N requests are checked (default: 1000000)
  --faults A,B     only these, or "none": ${Object.keys(faultsOf({ withEdge: true })).join(', ')}
  --no-edge        leave out the edge and its faults
  --engine NAME    mariadb (default), mysql, or group: three of MySQL, with the faults
                   ${Object.keys(faultsOf({ engine: 'group' })).join(', ')}
  --entry FILE     the built service to run (default: dist/test/robustness/service.js)
  --save DIR       keep the history and the logs`;

const { values } = parseArgs({
  options: {
    seed: { type: 'string', default: randomBytes(4).toString('hex') },
    operations: { type: 'string', default: '1000000' },
    faults: { type: 'string' },
    'no-edge': { type: 'boolean' },
    engine: { type: 'string', default: 'mariadb' },
    entry: { type: 'string', default: SERVICE },
    save: { type: 'string' },
    help: { type: 'boolean' },
  },
});
const withEdge = !values['no-edge'];
const engine = values.engine as WorldOptions['engine'];
const faults = faultsOf({ withEdge, engine });
const names = values.faults === 'none' ? [] : (values.faults?.split(',') ?? Object.keys(faults));
const mistake = [
  ...names.filter((name) => !(name in faults)).map((name) => `There is no fault "${name}".`),
  !/^\d+$/.test(values.operations) && '--operations must be a whole number.',
  !['mariadb', 'mysql', 'group'].includes(values.engine) &&
    `There is no engine "${values.engine}".`,
  withEdge && !has('nginx') && 'nginx was not found: install it, or pass --no-edge.',
].find(Boolean);
if (mistake || values.help) {
  console.log(mistake ? `${mistake}\n${usage}` : usage);
  process.exit(mistake ? 2 : 0);
}

function save(directory: string, { main, neighbour, front, group }: World): void {
  mkdirSync(directory, { recursive: true });
  for (const [part, records] of Object.entries(main.history)) {
    writeFileSync(join(directory, `${part}.json`), JSON.stringify(records));
  }
  writeFileSync(join(directory, 'items.json'), JSON.stringify(main.items?.site.history ?? {}));
  for (const { name, instance } of [...main.nodes, ...neighbour.nodes]) {
    writeFileSync(join(directory, `${name}.log`), instance.output);
  }
  group?.members.forEach(({ output }, n) =>
    writeFileSync(join(directory, `mysql-${n}.log`), output),
  );
  if (front) writeFileSync(join(directory, 'edge.log'), front.edge.output);
}

const interrupt = new AbortController();
process.on('SIGINT', () => interrupt.abort());

console.log(`Seed ${values.seed}. Ctrl-C ends the run early and checks it.`);
const world = await startWorld({
  engine,
  entry: resolve(values.entry),
  withEdge,
});
try {
  const { violations, summary } = await runChaos(world, {
    seed: values.seed,
    operations: Number(values.operations),
    faults: Object.fromEntries(names.map((name) => [name, faults[name]])),
    longestFaultMs: 7_000,
    longestCalmMs: 4_000,
    overlap: 0.3,
    signal: interrupt.signal,
    log: console.log,
  });
  console.dir(summary, { depth: null });
  for (const [promise, found] of Object.entries(violations)) {
    console.log([`${promise}: ${found.length} violations`, ...found.slice(0, 10)].join('\n  '));
    if (found.length > 0) process.exitCode = 1;
  }
} finally {
  if (values.save) save(values.save, world);
  await cleanUp();
}
