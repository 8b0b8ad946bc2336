export * from './access.js';
export * from './access.module.js';
export * from './guest.js';
export * from './route-scope.js';
