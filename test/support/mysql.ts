import { randomBytes } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { cp, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { createConnection, type Connection } from 'mysql2/promise';
import { defer, scratchDirectory } from './cleanup.js';
import { Daemon, runOrThrow } from './daemon.js';
import type { Env } from './instance.js';
import { freePort, LOOPBACK } from './ports.js';
import { findProgram, pathOf } from './programs.js';

export type Engine = 'mariadb' | 'mysql';
type Row = Record<string, unknown>;

/** A connection of the test's own. BIGINT and DECIMAL come back as strings. */
export async function connectSql(url: string): Promise<Connection> {
  const connection = await createConnection({
    uri: url,
    allowPublicKeyRetrieval: true,
    supportBigNumbers: true,
    bigNumberStrings: true,
  });
  connection.on('error', () => undefined); // Tests kill servers; the next query reports it.
  defer(() => {
    connection.destroy();
  });
  return connection;
}

/** Runs one statement on a connection of its own. */
export async function sql(url: string, statement: string, values: unknown[] = []): Promise<Row[]> {
  const connection = await connectSql(url);
  try {
    const [rows] = await connection.query(statement, values);
    return rows as Row[];
  } finally {
    await connection.end().catch(() => undefined);
  }
}

export const databaseOf = (url: string) => url.slice(url.lastIndexOf('/') + 1);

async function createDatabaseAt(serverUrl: string): Promise<string> {
  const name = `test_${randomBytes(6).toString('hex')}`;
  await sql(serverUrl, `CREATE DATABASE ${name}`);
  return `${serverUrl}/${name}`;
}

export class MysqlServer extends Daemon {
  readonly url: string;

  constructor(
    engine: Engine,
    readonly port: number,
    args: string[],
    env?: Env,
  ) {
    const url = `mysql://root@${LOOPBACK}:${port}`;
    super({
      file: pathOf(engine),
      args: [...args, `--port=${port}`, `--bind-address=${LOOPBACK}`],
      env,
      isReady: () => sql(url, 'SELECT 1').then(Boolean, () => false),
    });
    this.url = url;
  }

  /** The URL of a new, empty database. */
  createDatabase(): Promise<string> {
    return createDatabaseAt(this.url);
  }
}

const making = new Map<string, Promise<string>>();

/** Makes something once for a whole run: Jest's workers inherit it from the global setup. */
async function shared(name: string, make: () => Promise<string>): Promise<string> {
  const setting = `NUMINFO_TEST_${name.toUpperCase()}`;
  if (!process.env[setting]) {
    if (!making.has(name)) making.set(name, make());
    process.env[setting] = await making.get(name)?.finally(() => making.delete(name));
    defer(() => delete process.env[setting]);
  }
  return String(process.env[setting]);
}

const argsFor = (engine: Engine, directory: string) => [
  '--no-defaults',
  `--datadir=${join(directory, 'data')}`,
  `--tmpdir=${directory}`,
  '--innodb-use-native-aio=0',
  ...(process.getuid?.() === 0 ? ['--user=root'] : []),
  ...(engine === 'mysql'
    ? ['--mysqlx=OFF', '--skip-log-bin', '--performance-schema=OFF']
    : ['--innodb-log-file-size=32M']),
];

/** Runs the engine's installer, which takes seconds, and gives the folder for servers to copy. */
async function install(engine: Engine): Promise<string> {
  const directory = scratchDirectory();
  const [server, args] = [pathOf(engine), argsFor(engine, directory)];
  if (engine === 'mysql') {
    await runOrThrow({ file: server, args: [...args, '--initialize-insecure'] });
    // It holds the server's UUID, which each copy must make for itself.
    await rm(join(directory, 'data/auto.cnf'));
  } else {
    const sibling = join(dirname(realpathSync(server)), 'mariadb-install-db');
    await runOrThrow({
      file: findProgram([sibling]) ?? 'mariadb-install-db',
      args: [...args, '--auth-root-authentication-method=normal', '--skip-test-db'],
    });
  }
  return join(directory, 'data');
}

/** A server of the caller's own, to kill, freeze or count queries on. */
export async function startMysql(
  engine: Engine = 'mariadb',
  extraArgs: string[] = [],
  env?: Env,
): Promise<MysqlServer> {
  const directory = scratchDirectory();
  const installed = await shared(`${engine}_data`, () => install(engine));
  await cp(installed, join(directory, 'data'), { recursive: true });
  const args = argsFor(engine, directory);
  args.push(`--socket=${join(directory, 'socket')}`, '--max-connections=500', ...extraArgs);
  // It counts only in the first place, where --no-defaults is.
  const file = args.findIndex((arg) => arg.startsWith('--defaults-file='));
  if (file > 0) args.splice(0, 1, ...args.splice(file, 1));
  return new MysqlServer(engine, await freePort(), args, env).start();
}

/** Starts the engine's shared server unless it runs. */
export const sharedServerUrl = (engine: Engine): Promise<string> =>
  shared(`${engine}_url`, async () => (await startMysql(engine)).url);

/** The URL of a new, empty database on the server that all suites share. */
export async function createDatabase(engine: Engine = 'mariadb'): Promise<string> {
  return createDatabaseAt(await sharedServerUrl(engine));
}
