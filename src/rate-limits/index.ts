export * from './caller-limit.js';
export { Allowance } from './limit.dto.js';
export * from './limiter.js';
export * from './rate-limits.module.js';
export * from './limits.service.js';
export * from './rate-limit.decorator.js';
