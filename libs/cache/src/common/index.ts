export * from './batcher.js';
export * from './chore.js';
export * from './ids.js';
export * from './metrics.js';
export * from './options.js';
export * from './problem.js';
export * from './time.js';
export * from './url-parts.js';
