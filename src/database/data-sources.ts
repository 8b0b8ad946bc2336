import type { PoolConnection, PoolOptions } from 'mysql2';
import {
  EventSubscriber,
  type AfterQueryEvent,
  type DataSourceOptions,
  type EntitySubscriberInterface,
} from 'typeorm';
import type { DatabaseLocation } from '../config/index.js';
import { LOCK_WAIT_SECONDS } from './connections.js';
import { createPool, sever } from './mysql.js';
import { poolOptions } from './pool-options.js';
import { prepareHandle } from './sqlite.js';

/** The name of the read-only data source, whose connections no writer uses. */
export const READS = 'reads';

const LOAD_DEADLINE_MS = 4000;
const MODULE_LOCK_WAIT_SECONDS = 5;
const NEST_OPTIONS = { autoLoadEntities: true, retryAttempts: 1 };

export function dataSourceOptions(
  location: DatabaseLocation,
  lockWaitSeconds = MODULE_LOCK_WAIT_SECONDS,
): DataSourceOptions {
  if (location.engine === 'sqlite') {
    return {
      type: 'better-sqlite3',
      database: location.file,
      timeout: lockWaitSeconds * 1000,
      prepareDatabase: prepareHandle,
    };
  }
  const driver = {
    createPool: (options: PoolOptions) => createPool(options, 'REPEATABLE READ', lockWaitSeconds),
  };
  return { type: 'mysql', database: location.database, driver, extra: poolOptions(location) };
}

/** For the default data source, which modules' repositories use. */
export function modulesOptions(location: DatabaseLocation): DataSourceOptions {
  if (location.engine === 'mysql') return { ...dataSourceOptions(location), ...NEST_OPTIONS };
  // SQLite waits by blocking the thread. A cached statement would be tied to one of two handles.
  const options = dataSourceOptions(location, LOCK_WAIT_SECONDS);
  return { ...options, ...NEST_OPTIONS, statementCacheSize: 0 } as DataSourceOptions;
}

export function readsOptions(location: DatabaseLocation): DataSourceOptions {
  const options = { ...dataSourceOptions(location, LOCK_WAIT_SECONDS), ...NEST_OPTIONS };
  if (options.type === 'better-sqlite3') return { ...options, readonly: true };
  return {
    ...options,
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
    const connection = (await queryRunner.connect()) as PoolConnection;
    sever(connection);
    connection.destroy();
  }
}
