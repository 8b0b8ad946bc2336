export * from './edge.module.js';
export * from './edge-stamps.js';
