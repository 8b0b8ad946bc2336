export { Boards } from './boards/boards.js';
export type * from './history/history.dto.js';
export * from './num-info.entity.js';
export * from './num-info.events.js';
export * from './num-info.module.js';
export * from './num-info.service.js';
export { CACHE_FORMAT } from './read/codecs.js';
export type * from './read/read.dto.js';
export type * from './rules/rule.dto.js';
