export * from './connections.js';
export { READS } from './data-sources.js';
export * from './database.js';
export * from './database.module.js';
export type { Dialect } from './dialect.js';
export * from './migrate.js';
export { EXACT_TEXT, OWN_TABLE } from './migrations/index.js';
export * from './sql.js';
