export * from './metrics.js';
export * from './chore.js';
