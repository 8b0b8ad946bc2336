export * from './entity-cache.js';
export * from './loader-query.js';
export * from './publisher.js';
export * from './registry.js';
export * from './scopes.js';
export * from './tracker.js';
export * from './usage.js';
export { handleOf, mysqlOptionsOf } from './typeorm-internals.js';
