import { join } from 'node:path';
import { scratchDirectory } from './cleanup.js';
import { createDatabase, type Engine } from './mysql.js';
import { has } from './programs.js';
import { startRedis } from './redis.js';

export interface Stack {
  name: string;
  engine: Engine | 'sqlite';
  /** Settings for an empty database and an empty Redis. Instances given the same ones are peers. */
  create: () => Promise<{ DATABASE_URL: string; REDIS_URL?: string }>;
}

export const sqliteStack: Stack = {
  name: 'SQLite',
  engine: 'sqlite',
  create: () => Promise.resolve({ DATABASE_URL: `sqlite:${join(scratchDirectory(), 'test.db')}` }),
};

const serverStack = (name: string, engine: Engine): Stack => ({
  name,
  engine,
  create: async () => ({
    DATABASE_URL: await createDatabase(engine),
    REDIS_URL: (await startRedis()).url,
  }),
});

export const mariadbStack = serverStack('MariaDB + Redis', 'mariadb');
const mysqlStack = serverStack('MySQL + Redis', 'mysql');

const chosen = (process.env.TEST_STACKS ?? 'sqlite,mariadb').split(',');

/** For `describe.each`: the stacks that this machine can run. TEST_STACKS picks among sqlite, mariadb and mysql. */
export const stacks = [sqliteStack, mariadbStack, mysqlStack].filter(
  ({ engine }) => chosen.includes(engine) && (engine === 'sqlite' || has(engine, 'redis')),
);
