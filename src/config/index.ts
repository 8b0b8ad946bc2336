export * from './database-url.js';
export * from './environment.js';
export * from './parsers.js';

export * from './settings.js';
