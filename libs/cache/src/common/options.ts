import type { Database as Handle, Options } from 'better-sqlite3';

export interface Address {
  host: string;
  port: number;
}

export interface Tls {
  ca?: string;
}

export interface MysqlLocation extends Address {
  engine: 'mysql';
  /** The members of a group, if there is a list. The primary is used in place of the address. */
  servers?: Address[];
  /** A Unix socket, which is used in place of the address. */
  socketPath?: string;
  user: string;
  password: string;
  database: string;
  tls?: Tls & { verifyIdentity: boolean };
  /** Without TLS, MySQL 8 takes a password only under its RSA key, which an impostor could swap. */
  allowPublicKeyRetrieval: boolean;
}

export type DatabaseLocation = MysqlLocation | { engine: 'sqlite'; file: string };

export interface RedisLocation {
  topology: 'standalone' | 'sentinel' | 'cluster';
  nodes: [Address, ...Address[]];
  /** A Unix socket, which is used in place of the node. */
  path?: string;
  username?: string;
  password?: string;
  db: number;
  master?: string;
  sentinelPassword?: string;
  tls?: Tls;
}

/** All that the cache is told by its host. It is also the token by which they are injected. */
export abstract class CoreOptions {
  abstract database: DatabaseLocation;
  /** The host brings the driver. */
  abstract openSqlite?: (file: string, options: Options) => Handle;
  abstract redis?: RedisLocation;
  /** The longest that a value is kept, and so that a change made by hand stays unseen. */
  abstract ttlMs: number;
  abstract memoryBytes: number;
  /** Names the form of the host's values in Redis. Releases share values only if it is equal. */
  abstract format: string;
  /** The cache is dropped when one of these tables has been replaced, as by a restore. */
  abstract tables: string[];
  /** Where the host lists the migrations that have run, beside TypeORM's own list. */
  abstract migrationTables: string[];
  /** Throws what the caller of a failed loader is told, if that is not the loader's error. */
  abstract explain?: (error: unknown) => never;
}
