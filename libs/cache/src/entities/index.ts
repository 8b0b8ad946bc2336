export * from './entities.module.js';
export * from './entity-cache.js';
export * from './registry.js';
export * from './scopes.js';
export * from './typeorm/data-source.js';
export * from './typeorm/tracker.js';
