export * from './access.js';
export * from './caller.js';
export * from './key-ring.js';
export * from './reach.js';
export * from './revocation.js';
export * from './route-scope.js';
export * from './secrets.js';
export * from './sender.js';
