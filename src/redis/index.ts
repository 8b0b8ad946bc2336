export * from './connect.js';
export * from './redis.module.js';
export * from './redis.service.js';
export * from './script.js';
export * from './slots.js';
export { isRefusal } from './warnings.js';
