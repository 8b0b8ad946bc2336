export * from './logger.js';
export * from './report.js';
