export { Grant } from './lock.dto.js';
export * from './locks.module.js';
export * from './locks.service.js';
