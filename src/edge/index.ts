export * from './edge.module.js';
