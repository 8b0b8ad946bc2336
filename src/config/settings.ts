import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { messageOf, redisUrl, StartError, type DatabaseLocation, type RedisLocation } from '#cache';
import { databaseUrl } from './database-url.js';
import { environment, meantValue, type Lookup } from './environment.js';
import * as parse from './parsers.js';

export type Environment = Record<string, string | undefined>;

const YEAR_SECONDS = 365 * 86_400;
const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;

/** These come from secrets. A missing one leaves them empty, and the default would hide that. */
const IF_UNSET: Partial<Record<string, string>> = {
  DATABASE_URL: 'keep counters in a local SQLite file',
  REDIS_URL: 'run without Redis',
  API_KEYS: 'let local callers do everything',
};

export class Settings {
  readonly host: string;
  readonly port: number;
  readonly grpcPort?: number;
  readonly database: DatabaseLocation;
  readonly redis?: RedisLocation;
  readonly cacheTtlMs: number;
  readonly cacheMemoryBytes: number;
  readonly boardMemoryBytes: number;
  readonly idempotencyTtlMs: number;
  readonly apiKeys: parse.ApiKey[];
  readonly rateLimit?: parse.Rate;
  readonly trustProxy?: parse.TrustProxy;
  readonly publicReadPrefixes: string[];
  readonly publicIncrementPrefixes: string[];
  readonly publicIncrementLimit: parse.Rate;
  readonly publicMaxAgeSeconds: number;
  readonly corsOrigins: string[];
  readonly shutdownDelayMs: number;
  readonly logLevel: (typeof LOG_LEVELS)[number];

  constructor(env?: Environment) {
    const lookUp: Lookup = env ? (name) => env[name] : environment();
    const read = <T>(name: string, parser: (text: string) => T): T | undefined => {
      const raw = lookUp(name);
      if (raw === undefined) return undefined;
      try {
        const text = meantValue(raw);
        if (text) return parser(text);
        if (!IF_UNSET[name]) return undefined;
        throw new Error(`is set, but empty: give it a value, or unset it to ${IF_UNSET[name]}`);
      } catch (error) {
        throw new StartError(`${name} ${messageOf(error)}`);
      }
    };
    const { keyPrefixes, wholeNumber } = parse;
    const seconds = wholeNumber(1, YEAR_SECONDS);

    this.host = read('HOST', parse.hostName) ?? '127.0.0.1';
    this.port = read('PORT', wholeNumber(0, 65_535)) ?? 9888;
    this.grpcPort = read('GRPC_PORT', wholeNumber(1, 65_535));
    this.database = read('DATABASE_URL', databaseUrl) ?? databaseUrl('sqlite:./data/numinfo.db');
    this.redis = read('REDIS_URL', redisUrl);
    this.cacheTtlMs = (read('CACHE_TTL_SECONDS', seconds) ?? 300) * 1000;
    this.cacheMemoryBytes = (read('CACHE_MEMORY_MB', wholeNumber(1, 65_536)) ?? 96) * 2 ** 20;
    this.boardMemoryBytes = (read('BOARD_MEMORY_MB', wholeNumber(0, 16_384)) ?? 256) * 2 ** 20;
    this.idempotencyTtlMs = (read('IDEMPOTENCY_TTL_SECONDS', seconds) ?? 86_400) * 1000;
    this.apiKeys = read('API_KEYS', parse.apiKeys) ?? [];
    this.rateLimit = read('RATE_LIMIT', parse.rate);
    this.trustProxy = read('TRUST_PROXY', parse.trustedProxies);
    this.publicReadPrefixes = read('PUBLIC_READ_PREFIXES', keyPrefixes) ?? [];
    this.publicIncrementPrefixes = read('PUBLIC_INCREMENT_PREFIXES', keyPrefixes) ?? [];
    this.publicIncrementLimit = read('PUBLIC_INCREMENT_LIMIT', parse.rate) ?? parse.rate('60/60s');
    this.publicMaxAgeSeconds = read('PUBLIC_MAX_AGE_SECONDS', wholeNumber(0, YEAR_SECONDS)) ?? 0;
    this.corsOrigins = read('CORS_ORIGINS', parse.origins) ?? [];
    this.shutdownDelayMs = (read('SHUTDOWN_DELAY_SECONDS', wholeNumber(0, 300)) ?? 0) * 1000;
    this.logLevel = read('LOG_LEVEL', parse.choice(LOG_LEVELS)) ?? 'info';

    if (!parse.isLoopback(this.host) && this.apiKeys.length === 0) {
      throw new StartError(
        'HOST is not a loopback address, so API_KEYS must be set, such as API_KEYS=admin:<a long random secret>',
      );
    }
  }
}

// A package can name itself, which finds its root from the source, the build and an install alike.
const require = createRequire(import.meta.url);

export const PACKAGE_ROOT = dirname(require.resolve('numinfo/package.json'));
export const VERSION = (require('numinfo/package.json') as { version: string }).version;
