export * from './cache.service.js';
export * from './lane.js';
export * from './memory-level.js';
export * from './query.js';
export * from './redis-level.js';
export * from './subscriptions.js';
