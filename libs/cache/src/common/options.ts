import type { MigrationInterface } from 'typeorm';

export interface Address {
  host: string;
  port: number;
}

export interface Tls {
  ca?: string;
}

export interface MysqlLocation extends Address {
  engine: 'mysql';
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

export type Migration = new () => MigrationInterface;

/** All that the cache is told by its host. It is also the token by which they are injected. */
export abstract class FreshCacheOptions {
  abstract database: DatabaseLocation;
  abstract redis?: RedisLocation;
  /** The longest that a value is kept, and so that a change made by hand stays unseen. */
  abstract ttlMs: number;
  abstract memoryBytes: number;
  /** Names the form of the host's values in Redis. Releases share values only if it is equal. */
  abstract format: string;
  /** The cache is dropped when one of these tables has been replaced, as by a restore. */
  abstract tables: string[];
  /** Runs the host's migrations, which call `createChangeTables`, and then those of modules. */
  abstract migrate(modules: Migration[]): Promise<{ ran: string[]; all: string[] }>;
}
