export * from './entities.module.js';
export * from './module-routes.js';
export * from './storage.module.js';
