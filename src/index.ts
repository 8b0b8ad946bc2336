export { NoApiKey, RequireScope } from './access/index.js';
export { AppModule, type AppOptions } from './app.module.js';
export { Problem, type ProblemCode } from './common/index.js';
export { Settings } from './config/index.js';
export {
  Cached,
  EntitiesModule,
  EntityCache,
  type CachedOptions,
  type CacheOptions,
} from './entities/index.js';
export { NumInfoAdapter } from './http/index.js';
export { Allowance, LimitsService, RateLimit, type RateLimitOptions } from './limits/index.js';
export { Grant, LocksService, type HeldLock } from './locks/index.js';
export * from './num-info/index.js';
export { serve } from './serve.js';
export { TalliesService, Tally, TallyResult } from './tallies/index.js';
