export * from './connections.js';
export { modulesOptions, READS } from './data-sources.js';
export * from './database.js';
export * from './database.module.js';
export * from './migrate.js';
export { EXACT_TEXT, OWN_TABLE } from './migrations/index.js';
export { ALLOW_IDLING, LIMIT_IDLING } from './mysql.js';
export * from './sql.js';
export { prepareHandle, SqliteConnections } from './sqlite.js';
