export * from './config.module.js';
export * from './limits.js';
export * from './package.js';
export { isLoopback, SCOPES, type Scope } from './parsers.js';
export * from './settings.js';
export * from './urls.js';
export * from './start-error.js';
