import type { Database as Handle } from 'better-sqlite3';
import type { DataSource } from 'typeorm';
import { createChangeTables } from './change-log/index.js';
import { messageOf, StartError, type CoreOptions, type MysqlLocation } from './common/index.js';
import { handleOf, mysqlOptionsOf, nameOfEntity, type Entity } from './entities/index.js';
import { redisUrl } from './redis/index.js';

export interface FreshCacheOptions {
  /** The entities whose reads can be cached, and whose writes are logged. All by default. */
  entities?: Entity[];
  /** Without Redis, each hit waits for one small query, which concurrent hits share. */
  redisUrl?: string;
  /** In milliseconds: the longest that a value is kept. Five minutes by default. */
  ttl?: number;
  /** The bound on cached values in this process. 96 by default. */
  memoryMb?: number;
}

/** What decides where mysql2 connects, and as whom. The rest shapes the application's own queries. */
const CONNECTING =
  `uri host port socketPath localAddress stream ssl database user password password1
  password2 password3 passwordSha1 authPlugins insecureAuth enableCleartextPlugin
  allowPublicKeyRetrieval`.split(/\s+/);

export function usable(source: DataSource | undefined, name = 'default'): DataSource {
  if (!source) {
    throw refusal(
      `there is no DataSource named ${name}. Import TypeOrmModule.forRoot, or provide one from a global module`,
    );
  }
  if (!source.isInitialized) throw refusal('the DataSource must be initialized before it');
  return source;
}

export function coreOptionsOf(source: DataSource, options: FreshCacheOptions): CoreOptions {
  const { ttl = 300_000, memoryMb = 96 } = options;
  for (const [name, value] of Object.entries({ ttl, memoryMb })) {
    if (!(value >= 1 && value < Infinity)) throw refusal(`${name} must be a number from 1`);
  }
  options.entities?.forEach((entity: Entity | undefined, index) => {
    if (!entity) throw refusal(`entities[${index}] is undefined, as after a circular import`);
    if (source.hasMetadata(entity)) return;
    throw refusal(`${nameOfEntity(entity)} is not an entity of the DataSource`);
  });
  return {
    ...databaseOf(source),
    redis: redisOf(options.redisUrl?.trim()),
    ttlMs: Math.floor(ttl),
    memoryBytes: memoryMb * 2 ** 20,
    format: '',
    tables: [],
    migrationTables: [],
  };
}

export function entitiesOf(source: DataSource, { entities }: FreshCacheOptions): Entity[] {
  return entities ?? source.entityMetadatas.map(({ target }) => target as Entity);
}

export async function prepareTables(source: DataSource): Promise<void> {
  const runner = source.createQueryRunner();
  try {
    await createChangeTables(runner);
  } catch (error) {
    if (error instanceof StartError) throw error;
    throw refusal(
      `its tables cannot be made (${messageOf(error)}). Run the migration CreateFreshCacheTables`,
    );
  } finally {
    await runner.release();
  }
}

const refusal = (reason: string) => new StartError(`FreshCacheModule: ${reason}.`);

function redisOf(url?: string) {
  try {
    return url ? redisUrl(url) : undefined;
  } catch (error) {
    throw refusal(`redisUrl ${messageOf(error)}`);
  }
}

function databaseOf(source: DataSource): Pick<CoreOptions, 'database' | 'openSqlite'> {
  const { type } = source.options;
  if (type === 'mysql' || type === 'mariadb') {
    const given = Object.entries(mysqlOptionsOf(source));
    const connecting = given.filter(
      ([name, value]) => CONNECTING.includes(name) && value !== undefined,
    );
    const { database } = source.driver;
    return {
      database: { engine: 'mysql', ...Object.fromEntries(connecting), database } as MysqlLocation,
    };
  }
  if (type !== 'better-sqlite3') {
    throw refusal(`the DataSource's type must be mysql, mariadb or better-sqlite3, and is ${type}`);
  }
  const handle = handleOf(source) as Handle;
  const Sqlite = handle.constructor as new (file: string, options: object) => Handle;
  const { nativeBinding } = source.options;
  return {
    database: { engine: 'sqlite', file: handle.memory ? ':memory:' : handle.name },
    openSqlite: (file, options) =>
      handle.memory ? sharing(handle) : new Sqlite(file, { ...options, nativeBinding }),
  };
}

/** No other handle can reach a database in memory. The cache must neither set it up nor close it. */
const sharing = (handle: Handle) =>
  ({
    prepare: (text: string) => handle.prepare(text),
    pragma: () => undefined,
    close: () => undefined,
    get inTransaction() {
      return handle.inTransaction;
    },
  }) as unknown as Handle;
