import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, statfsSync } from 'node:fs';
import { cpus, tmpdir, totalmem } from 'node:os';
import { cleanUp, findProgram, startMysql, startRedis, type Env } from '../test/support/index.js';
import { sum } from './report.js';

const [SERVER_CORE, CLIENT_CORE] = ['0', '1'];
export const BOTH_CORES = `${SERVER_CORE},${CLIENT_CORE}`;
const TICK_US = 10_000;
const TMPFS = 0x01021994;

export function need(program: string, packages: string) {
  if (!findProgram([program])) throw new Error(`${program} was not found: apt install ${packages}`);
}

/** Runs a shell command with its output on stderr, which keeps stdout for the tables. */
export function shell(command: string, cwd = '.') {
  execFileSync('sh', ['-c', command], { cwd, stdio: ['ignore', 2, 2] });
}

export const onServerCore = (command: string[], cores = SERVER_CORE) => ({
  file: 'taskset',
  args: ['-c', cores, ...command],
});

export const onBothCores = (pid?: number) =>
  execFileSync('taskset', ['-acp', BOTH_CORES, String(pid)]);

export interface Stores {
  databasePid: number;
  /** Settings for an empty database and an empty Redis database. */
  create(): Promise<{ DATABASE_URL: string; REDIS_URL: string }>;
}

/** `env` is for MariaDB. */
export async function startStores(env?: Env): Promise<Stores> {
  if (statfsSync(tmpdir()).type === TMPFS) {
    throw new Error(`${tmpdir()} is in memory, where a sync is free: set TMPDIR to a disk`);
  }
  // These undo the tests' economies, back to MariaDB's defaults.
  const defaults = ['--innodb-log-file-size=96M', '--innodb-use-native-aio=1'];
  const [mariadb, redis] = [
    await startMysql('mariadb', defaults, env),
    await startRedis(['--databases', '64']),
  ];
  for (const { pid } of [mariadb, redis]) onBothCores(pid);
  let used = 0;
  return {
    databasePid: Number(mariadb.pid),
    create: async () => ({
      DATABASE_URL: await mariadb.createDatabase(),
      REDIS_URL: `${redis.url}/${used++}`,
    }),
  };
}

/** Runs `job` on the client's core, with MariaDB and Redis free to use any, then cleans up. */
export async function benchmark(job: (stores: Stores) => Promise<void>) {
  process.once('SIGINT', () => void cleanUp().then(() => process.exit(130)));
  try {
    need('wrk', 'wrk');
    need('taskset', 'util-linux');
    shell('npm run --silent build');
    const stores = await startStores();
    const memoryGb = Math.round(totalmem() / 2 ** 30);
    console.log(`${cpus().length} x ${cpus()[0]?.model}, ${memoryGb} GiB, Node ${process.version}`);
    execFileSync('taskset', ['-acp', CLIENT_CORE, String(process.pid)]);
    await job(stores);
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  } finally {
    await cleanUp();
  }
}

const proc = (path: string) => readFileSync(`/proc/${path}`, 'utf8');

/** User and system time of a process and its children, such as nginx's workers. */
export function cpuUs(pid: number): number {
  const [user, system] = proc(`${pid}/stat`).replace(/.*\) /, '').split(' ').slice(11);
  const children = proc(`${pid}/task/${pid}/children`).match(/\d+/g) ?? [];
  return (Number(user) + Number(system)) * TICK_US + sum(children.map(Number).map(cpuUs));
}

/** 0 for a process that has ended. */
export const residentMb = (pid: number) =>
  existsSync(`/proc/${pid}`)
    ? Number(/VmRSS:\s*(\d+)/.exec(proc(`${pid}/status`))?.[1] ?? 0) / 1024
    : 0;
