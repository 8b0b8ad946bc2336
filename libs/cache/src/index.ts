export * from './change-log/index.js';
export * from './common/index.js';
export * from './core.js';
export * from './database/index.js';
export * from './entities/index.js';
export * from './levels/index.js';
export * from './redis/index.js';
export * from './routes/index.js';
