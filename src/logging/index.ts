export * from './pino-logger.js';
export * from './request-id.js';
