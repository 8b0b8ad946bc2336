export * from './cached-routes.module.js';
export * from './cached.interceptor.js';
