export * from './cached-routes.js';
export * from './cached.decorator.js';
