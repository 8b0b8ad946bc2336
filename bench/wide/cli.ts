import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Daemon, MAIN, scratchDirectory, sql } from '../../test/support/index.js';
import { BOTH_CORES, onServerCore, residentMb, type Stores } from '../machine.js';
import { options } from '../options.js';
import { figure, printTable } from '../report.js';
import { insert } from '../seed.js';
import { engines } from './shared.js';

const GO_TABLE = `CREATE TABLE num_info (id int AUTO_INCREMENT, name varchar(255),
  info_key varchar(255) NOT NULL, info_num int, PRIMARY KEY (id, info_key)) CHARSET utf8`;

async function timed(args: string[], DATABASE_URL?: string) {
  const command = onServerCore([process.execPath, MAIN, ...args], BOTH_CORES);
  const startMs = performance.now();
  const daemon = await new Daemon({
    ...command,
    cwd: scratchDirectory(),
    env: { DATABASE_URL },
  }).start();
  let peakMb = 0;
  while (daemon.pid) {
    peakMb = Math.max(peakMb, residentMb(daemon.pid));
    await sleep(20);
  }
  if ((await daemon.exited) !== 0) throw new Error(`${args[0]} failed:\n${daemon.output}`);
  return { seconds: (performance.now() - startMs) / 1000, 'peak resident MB': peakMb };
}

/** With `--loads 10M` it takes ten times the rows, and some minutes. */
export async function transfer(stores: Stores) {
  const rows = [];
  for (const counters of options.loads === '10M' ? [1e7] : [1e6]) {
    for (const [engine, create] of Object.entries(engines)) {
      if (options.engine && options.engine !== engine.toLowerCase()) continue;
      const [from, to] = [(await create(stores)).DATABASE_URL, (await create(stores)).DATABASE_URL];
      const file = join(scratchDirectory(), 'counters.csv');
      await timed(['migrate'], from);
      await insert(from, 1, counters, "CONCAT('key-', 100000000 + seq)", 'seq');
      const of = `${figure(counters)} counters, ${engine}`;
      rows.push({ command: `export ${of}`, ...(await timed(['export', '-o', file], from)) });
      rows.push({ command: `import ${of}`, ...(await timed(['import', file], to)) });
    }
  }
  printTable('export and import', rows);
}

export async function cli(stores: Stores) {
  const empty = async (engine: keyof typeof engines) =>
    (await engines[engine](stores)).DATABASE_URL;
  const rows = [
    { command: '--version', ...(await timed(['--version'])) },
    { command: 'migrate an empty database', ...(await timed(['migrate'], await empty('MariaDB'))) },
  ];
  for (const counters of [1e5, 1e6]) {
    const [old, file, back] = [
      await empty('MariaDB'),
      await empty('SQLite'),
      await empty('MariaDB'),
    ];
    await sql(old, GO_TABLE);
    await insert(old, 1, counters);
    for (const [title, args] of Object.entries({
      'migrate the Go table': ['migrate'],
      'copy to SQLite': ['copy', '--from', old, '--to', file],
      'copy to MariaDB': ['copy', '--from', file, '--to', back],
    })) {
      rows.push({ command: `${title}, ${figure(counters)} counters`, ...(await timed(args, old)) });
    }
  }
  printTable('the command line', rows);
}
