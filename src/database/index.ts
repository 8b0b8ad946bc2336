export * from './migrate.js';
export * from './migrations.js';
export * from './runner.js';
