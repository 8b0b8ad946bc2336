export * from './idempotency.module.js';
export * from './ledger.js';
export * from './record-id.js';
