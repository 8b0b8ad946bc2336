export { Cached, type CachedOptions } from './cached.interceptor.js';
export * from './entities.module.js';
export * from './entity-cache.js';
export * from './entity-cache.module.js';
export { checkRead, checkSeparateWrite } from './scopes.js';
