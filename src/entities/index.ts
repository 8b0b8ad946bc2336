export { Cached, type CachedOptions } from './cached.interceptor.js';
export * from './entities.module.js';
export * from './entity-cache.js';
export { checkRead, checkSeparateWrite } from './scopes.js';
