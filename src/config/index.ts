export * from './config.module.js';
export * from './leftovers.js';
export * from './limits.js';
export * from './package.js';
export { isLoopback, SCOPES, type Scope } from './parsers.js';
export * from './settings.js';
export * from './database-url.js';
export * from './redis-url.js';
export * from './start-error.js';
