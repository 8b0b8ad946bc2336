import { existsSync, realpathSync } from 'node:fs';
import { Logger } from '@nestjs/common';
import type { PoolConnection, PoolOptions } from 'mysql2';
import {
  AbstractLogger,
  EventSubscriber,
  type AfterQueryEvent,
  type DataSource,
  type DataSourceOptions,
  type EntitySubscriberInterface,
} from 'typeorm';
import {
  createPool,
  discard,
  LOAD_DEADLINE_MS,
  LOCK_WAIT_SECONDS,
  poolOptions,
  prepareHandle,
  SERVER_RUN,
  type Database,
  type DatabaseLocation,
  type SessionOptions,
} from '#cache';

/** The name of the read-only data source, whose connections no writer uses. */
export const READS = 'reads';

const READ_CONNECTIONS = 8;
const MODULE_LOCK_WAIT_SECONDS = 5;
const NEST_OPTIONS = { autoLoadEntities: true, retryAttempts: 1 };

/** TypeORM would print a slow statement with its values, whatever its `logging` option says. */
class QuietLogger extends AbstractLogger {
  protected writeLog(): void {
    // Failures reach our own log as errors.
  }

  /** Only this names the migration that failed. */
  override logMigration(message: string): void {
    new Logger('Database').error(message);
  }
}

export function dataSourceOptions(
  location: DatabaseLocation,
  session: Omit<SessionOptions, 'isolation'>,
): DataSourceOptions {
  if (location.engine === 'sqlite') {
    return {
      type: 'better-sqlite3',
      database: location.file,
      timeout: session.lockWaitSeconds * 1000,
      logger: new QuietLogger(),
      prepareDatabase: prepareHandle,
    };
  }
  const driver = {
    createPool: (options: PoolOptions) =>
      createPool(options, { isolation: 'REPEATABLE READ', ...session }),
  };
  return {
    type: 'mysql',
    database: location.database,
    driver,
    extra: poolOptions(location),
    logger: new QuietLogger(),
  };
}

/** For the default data source, which modules' repositories use. */
export function modulesOptions({ location, primary }: Database): DataSourceOptions {
  if (location.engine === 'mysql') {
    const session = { lockWaitSeconds: MODULE_LOCK_WAIT_SECONDS, primary };
    return { ...dataSourceOptions(location, session), ...NEST_OPTIONS };
  }
  // SQLite waits by blocking the thread. A cached statement would be tied to one of two handles.
  const options = dataSourceOptions(location, { lockWaitSeconds: 0, primary });
  return { ...options, ...NEST_OPTIONS, statementCacheSize: 0 } as DataSourceOptions;
}

export function readsOptions({ location, primary }: Database): DataSourceOptions {
  const session = { lockWaitSeconds: LOCK_WAIT_SECONDS, deadlineMs: LOAD_DEADLINE_MS, primary };
  const options = { ...dataSourceOptions(location, session), ...NEST_OPTIONS };
  if (options.type === 'better-sqlite3') return { ...options, readonly: true };
  return {
    ...options,
    poolSize: READ_CONNECTIONS,
    enableQueryTimeout: true,
    maxQueryExecutionTime: LOAD_DEADLINE_MS,
    subscribers: [DropTimedOutConnection],
  } as DataSourceOptions;
}

/** mysql2 would return the connection to the pool, still waiting for its answer. */
@EventSubscriber()
class DropTimedOutConnection implements EntitySubscriberInterface {
  async afterQuery({ error, queryRunner }: AfterQueryEvent): Promise<void> {
    if ((error as { code?: string } | undefined)?.code !== 'PROTOCOL_SEQUENCE_TIMEOUT') return;
    discard((await queryRunner.connect()) as PoolConnection);
  }
}

/** A copy has the same rows, so it goes by the server and the name, or by the file. */
export async function isSameDatabase(source: DataSource, { location, primary }: Database) {
  const name = String(source.driver.database);
  if (location.engine === 'sqlite') {
    const isFile = source.options.type === 'better-sqlite3' && existsSync(name);
    return isFile && realpathSync(name) === realpathSync(location.file);
  }
  if (!['mysql', 'mariadb'].includes(source.options.type) || name !== location.database)
    return false;
  const [server] = await source.query<{ run: string }[]>(`SELECT ${SERVER_RUN.text} AS run`);
  return server?.run === primary.run;
}
