export { EXPIRY_COLUMNS } from './billing-migrations.js';
export * from './ddl.js';
export * from './migrate.js';
export * from './migrations.js';
export * from './runner.js';
export * from './data-sources.js';
export * from './scans.js';
