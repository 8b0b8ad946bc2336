import { randomBytes } from 'node:crypto';
import { sqliteStack } from '../test/support/index.js';
import { COUNTERS, each, increment, read, type Call } from './loads.js';
import type { Stores } from './machine.js';
import { compare, wrk } from './measure.js';
import { options, type Timing } from './options.js';
import { printTable, ratio } from './report.js';
import { baseline, startService, type Server, type Settings } from './servers.js';

type Row = [name: string, server: Server, calls: Call[]];

const LOADS = { 'cached read': each(1000, read), 'durable increment, one key': [increment(1)] };
/** As long as a stored secret. */
const SECRET = randomBytes(38).toString('base64url');
const API_KEYS = `admin:${SECRET}`;

const bearer = (secret: string) => ({ authorization: `Bearer ${secret}` });
const signed = (calls: Call[], secret: string) =>
  calls.map((call) => ({ ...call, headers: bearer(secret) }));

async function post({ http }: Server, path: string, body: object) {
  const { status, text } = await http.post(path, body, bearer(SECRET));
  if (status >= 300) throw new Error(`${path} gave ${status} ${text}`);
  return JSON.parse(text) as { secret: string };
}

async function startKeyed(env: Settings, release?: typeof baseline) {
  const server = await startService({ ...env, API_KEYS }, release);
  const operations = each(1000, (n) => ({ op: 'set', info_key: `key-${n}`, info_num: n }));
  await post(server, `${COUNTERS}/transactions`, { operations });
  return server;
}

/** Prints each row's rate as a share of the first one's. */
async function race(title: string, rows: Row[], timing: Timing) {
  const trials = rows.map(([, server, calls]) => wrk(server, calls));
  const results = await compare(trials, timing);
  const first = results[0]?.['requests/s'];
  printTable(
    title,
    results.map((result, index) => ({
      with: String(rows[index]?.[0]),
      ...result,
      'of the first': ratio(result['requests/s'], first),
    })),
  );
}

/** Without Redis an instance is fenced, and must poll to know that a key still holds. */
export async function keyCosts(stores: Stores, timing: Timing) {
  const stacks = { mariadb: stores, sqlite: sqliteStack };
  for (const [engine, stack] of Object.entries(stacks)) {
    if ((options.engine ?? engine) !== engine) continue;
    const server = await startKeyed(await stack.create());
    const key = { name: 'bench', scope: 'write', prefixes: ['other:', 'key-'] };
    const { secret } = await post(server, '/v1/keys', key);
    const setup = engine === 'sqlite' ? 'SQLite, no Redis' : 'MariaDB and Redis';
    for (const [title, calls] of Object.entries(LOADS)) {
      const secrets = { 'a secret of API_KEYS': SECRET, 'a stored key with prefixes': secret };
      const rows = Object.entries(secrets).map(([name, each]): Row => [
        name,
        server,
        signed(calls, each),
      ]);
      await race(`${title}, ${setup}`, rows, timing);
    }
    await server.stop();
  }
}

export async function limitCosts(stores: Stores, timing: Timing) {
  const RATE_LIMIT = '1000000000/60s';
  const servers: Record<string, Server> = {
    'no limit': await startKeyed(await stores.create()),
    RATE_LIMIT: await startKeyed({ ...(await stores.create()), RATE_LIMIT }),
    ...(baseline && {
      'RATE_LIMIT, baseline': await startKeyed(
        { ...(await stores.create()), RATE_LIMIT },
        baseline,
      ),
    }),
  };
  for (const [title, calls] of Object.entries(LOADS)) {
    const asked = signed(calls, SECRET);
    await race(
      title,
      Object.entries(servers).map((pair) => [...pair, asked]),
      timing,
    );
  }
  await Promise.all(Object.values(servers).map((server) => server.stop()));
}
