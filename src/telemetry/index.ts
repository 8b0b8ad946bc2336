export * from './logger.js';
export * from './report.js';
export * from './routes.js';
