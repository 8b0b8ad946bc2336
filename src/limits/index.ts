export * from './caller-limit.js';
export * from './client-address.js';
export * from './enforce.js';
export { Allowance } from './limit.dto.js';
export * from './limiter.js';
export * from './limits.module.js';
export * from './limits.service.js';
export * from './rate-limit.decorator.js';
