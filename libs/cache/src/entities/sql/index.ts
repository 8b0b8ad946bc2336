export * from './conditions.js';
export * from './select.js';
export * from './sources.js';
export * from './statements.js';
export * from './tokens.js';
export * from './write.js';
