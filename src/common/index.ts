export * from './expiring.js';
export * from './json.js';
export * from './rules.js';
export * from './validation.js';
