import { connectAny, type Env } from '../../test/support/index.js';
import { each, increment, read, SERIAL, uniform } from '../loads.js';
import { residentMb, type Stores } from '../machine.js';
import { compare, readAll, together, wrk } from '../measure.js';
import { printTable } from '../report.js';
import { startSeeded, startService } from '../servers.js';
import { engines, timing, wanted } from './shared.js';

const SECRET = 'benchmark-0123456789abcdef';

const usual = {
  engine: 'MariaDB' as keyof typeof engines,
  counters: 1000,
  /** How many of the counters the load touches. */
  touched: 1000,
  connections: 64,
  instances: 1,
  env: {} as Env,
  headers: {} as Record<string, string>,
  /** SQL that changes the schema, to weigh an index. */
  alter: '',
};

const cold = { counters: 1e6, touched: 1e6 };

const table: Record<string, Partial<typeof usual>> = {
  '1,000 counters': {},
  'API keys': {
    env: { API_KEYS: `admin:${SECRET}` },
    headers: { Authorization: `Bearer ${SECRET}` },
  },
  'Idempotency-Key': { headers: { 'Idempotency-Key': SERIAL } },
  'embedded SQLite': { engine: 'SQLite' },
  '1 connection': { connections: 1 },
  '256 connections': { connections: 256 },
  '1,000 of 1,000,000 counters': { counters: 1e6 },
  'any of 1,000,000 counters, cold': cold,
  'cold, with an index on info_num': { ...cold, alter: 'CREATE INDEX num ON num_info (info_num)' },
  'cold, SQLite': { ...cold, engine: 'SQLite' },
  'cold, SQLite without its prefix index': {
    ...cold,
    engine: 'SQLite',
    alter: 'DROP INDEX num_info_prefix',
  },
  '50,000 counters in 2 MB of memory': {
    counters: 50_000,
    touched: 50_000,
    env: { CACHE_MEMORY_MB: '2' },
  },
  '2 instances on one core': { instances: 2 },
  '4 instances on one core': { instances: 4 },
};

export async function setups(stores: Stores) {
  const rows = [];
  for (const [name, changes] of wanted(table)) {
    const { engine, counters, touched, connections, instances, env, headers, alter } = {
      ...usual,
      ...changes,
    };
    const settings = await engines[engine](stores);
    const seeder = await startSeeded(settings, counters);
    if (touched < 1e6) await readAll(seeder, touched);
    await seeder.stop();
    if (alter) await (await connectAny(settings.DATABASE_URL))(alter);
    const servers = await Promise.all(each(instances, () => startService({ ...settings, ...env })));

    if (instances > 1) for (const server of servers) await readAll(server, touched);

    for (const make of [read, increment]) {
      const calls = uniform(touched, (n) => ({ ...make(n), headers }), Math.max(1e5, touched / 4));
      const trials = servers.map((server) =>
        wrk(server, calls, { connections: connections / instances }),
      );
      const [result] = await compare([together(trials)], timing);
      const resident = Math.max(...servers.flatMap(({ pids }) => pids.map(residentMb)));
      rows.push({ setup: name, load: make.name, ...result, 'resident MB': resident });
    }
    await Promise.all(servers.map((server) => server.stop()));
  }
  printTable('setups, as changes from the first', rows);
}
