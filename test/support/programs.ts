import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

// Debian keeps servers in /usr/sbin, which is not on an ordinary user's PATH.
const directories = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'];

/** The first program on PATH that has one of these names and passes `accept`. */
export function findProgram(
  names: string[],
  accept: (path: string) => boolean = () => true,
): string | undefined {
  return names
    .flatMap((name) => directories.map((directory) => resolve(directory, name)))
    .find((path) => existsSync(path) && accept(path));
}

const isMariaDb = (path: string) =>
  spawnSync(path, ['--no-defaults', '--version'], { encoding: 'utf8' }).stdout.includes('MariaDB');

const catalogue = {
  mariadb: {
    find: () => findProgram(['mariadbd']),
    install: 'apt install mariadb-server',
  },
  mysql: {
    // Debian's mysqld is MariaDB under another name.
    find: () => findProgram([process.env.TEST_MYSQLD ?? 'mysqld'], (path) => !isMariaDb(path)),
    install:
      'micromamba create -p DIR -c conda-forge mysql-server=8.4, then set TEST_MYSQLD=DIR/bin/mysqld',
  },
  mysqlClient: {
    find: () => findProgram(['mysql']),
    install: 'apt install mariadb-client',
  },
  galera: {
    find: () => findProgram([process.env.TEST_GALERA ?? '/usr/lib/galera/libgalera_smm.so']),
    install: 'apt install galera-4 rsync',
  },
  redis: {
    find: () => findProgram([process.env.TEST_REDIS_SERVER ?? 'redis-server']),
    install: 'apt install redis-server',
  },
  cc: {
    find: () => (process.platform === 'linux' ? findProgram(['cc']) : undefined),
    install: 'apt install gcc',
  },
  openssl: {
    find: () => findProgram(['openssl']),
    install: 'apt install openssl',
  },
  jq: {
    find: () => findProgram(['jq']),
    install: 'apt install jq',
  },
  nginx: {
    find: () => findProgram(['openresty', 'nginx']),
    install: 'apt install nginx libnginx-mod-http-lua lua-nginx-redis lua-cjson',
  },
  chromium: {
    find: () => findProgram([process.env.TEST_CHROMIUM ?? 'chromium', 'chromium-browser']),
    install: 'apt install chromium',
  },
  grpcurl: {
    find: () => findProgram(['grpcurl']),
    install: 'micromamba create -p DIR -c conda-forge grpcurl, then add DIR/bin to PATH',
  },
};

export type Program = keyof typeof catalogue;

const found = new Map<Program, string | undefined>();

function locate(program: Program): string | undefined {
  if (!found.has(program)) found.set(program, catalogue[program].find());
  return found.get(program);
}

const adviceFor = (program: Program) => `${program} was not found: ${catalogue[program].install}`;

export const has = (...programs: Program[]): boolean => programs.every(locate);

export function pathOf(program: Program): string {
  const path = locate(program);
  if (!path) throw new Error(adviceFor(program));
  return path;
}

/** One line for each program that some tests need and this machine lacks. */
export function missingPrograms(): string[] {
  return (Object.keys(catalogue) as Program[]).filter((program) => !has(program)).map(adviceFor);
}

/** `describe`, or `describe.skip` where one of the programs is missing. */
export const describeWith = (...programs: Program[]): jest.Describe =>
  has(...programs) ? describe : describe.skip;
