export * from './operations.module.js';
export * from './health.controller.js';
export * from './console.js';
