import type { Tag } from '#cache';
import type { Counter } from './num-info.entity.js';

/** `before` is null for a new counter, and `after` for a deleted one. */
export interface CounterChange {
  readonly before: Counter | null;
  readonly after: Counter | null;
}

/** Emitted on the instance that wrote, once the changes are durable and no cache can hide them. */
export class CountersChanged {
  static readonly event = 'num-info.changed';

  constructor(readonly changes: readonly CounterChange[]) {}
}

/**
 * Emitted inside a batch's transaction, which may still roll back or run again. The commit does
 * not wait for a listener's I/O.
 */
export class CountersChanging {
  static readonly event = 'num-info.changing';

  /** What listeners add here is invalidated with the commit. */
  readonly tags = new Set<Tag>();

  constructor(readonly changes: readonly CounterChange[]) {}
}
