export { NumInfo } from './client.js';
export { NumInfoError, type ErrorCode } from './error.js';
export type { Keys } from './keys.js';
export type { Limits } from './limits.js';
export type { HeldLock, Locks } from './locks.js';
export type { Listing, Page } from './listing.js';
export type { Rules } from './rules.js';
export type { Tallies } from './tallies.js';
export type * from './types.js';
