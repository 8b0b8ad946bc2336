// The package's entry. The service uses index.ts.
export { CreateFreshCacheTables } from './change-log/index.js';
export { Problem, registry as cacheMetrics } from './common/index.js';
export { EntityCache, type CacheOptions } from './entities/index.js';
export { FreshCacheModule, type FreshCacheAsyncOptions } from './fresh-cache.module.js';
export type { FreshCacheOptions } from './host.js';
export { Cached, type CachedOptions, type CallerRequest } from './routes/index.js';
