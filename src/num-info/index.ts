export { NumInfo, versionOf, type Counter } from './num-info.entity.js';
export * from './num-info.events.js';
export * from './num-info.module.js';
export * from './num-info.service.js';
export type * from './results.js';
