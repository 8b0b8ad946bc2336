export * from './access.js';
export * from './route-scope.js';
export * from './sender.js';
