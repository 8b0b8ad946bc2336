export * from './cache.module.js';
export * from './cache.service.js';
export * from './cached-query.interceptor.js';
export * from './edge-stamps.js';
export * from './memory-level.js';
export type * from './query.js';
export { CACHE_STATUS } from './response.js';
export * from './staleness.js';
