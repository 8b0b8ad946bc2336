export * from './idempotency.module.js';
export * from './ledger.js';
