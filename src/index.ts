export { EntityCache, Problem, type CacheOptions, type ProblemCode } from '#cache';
export { ConfinedBy, NoApiKey, RequireScope } from './access/index.js';
export { AppModule, type AppOptions } from './app.module.js';

export { Settings } from './config/index.js';
export { NumInfoAdapter } from './http/index.js';
export { Grant, LocksService, type HeldLock } from './locks/index.js';
export { Cached, EntitiesModule, type CachedOptions } from './modules/index.js';
export {
  CountersChanged,
  CountersChanging,
  NumInfo,
  NumInfoModule,
  NumInfoService,
  versionOf,
  type BatchResults,
  type Counter,
  type CounterChange,
  type CounterItems,
  type CounterPage,
  type CounterRank,
  type CountersDeleted,
  type CounterSum,
  type HistoryItem,
  type HistoryPage,
  type PrefixRule,
  type RankedCounter,
  type RulePage,
  type Series,
  type SeriesBucket,
  type WriteOptions,
} from './num-info/index.js';
export { Allowance, LimitsService, RateLimit, type RateLimitOptions } from './rate-limits/index.js';
export { serve } from './serve.js';
export { TalliesService, Tally, TallyResult } from './tallies/index.js';
