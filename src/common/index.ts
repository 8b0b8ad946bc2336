export * from './batcher.js';
export * from './deadline.js';
export * from './expiring-map.js';
export * from './json.js';
export * from './operation-rule.js';
export * from './problem.js';
export * from './rules.js';

export * from './validation.js';
