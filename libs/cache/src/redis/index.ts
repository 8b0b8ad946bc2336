export * from './connect.js';
export * from './redis.service.js';
export * from './script.js';
export * from './warnings.js';
export * from './url.js';
