import { LRUCache } from 'lru-cache';

/** Values with a time to live each. Unlike `max`, a size allocates nothing up front. */
export const expiring = <Value extends object | number | bigint>(capacity: number) =>
  new LRUCache<string, Value>({
    maxSize: capacity,
    sizeCalculation: () => 1,
    ttl: 1,
    ttlResolution: 0,
    // Looked up at each call, so that a test's clock applies.
    perf: { now: () => performance.now() },
  });

/** What is left of a key's time, in whole ms, or 0 if it has no value. */
export const msLeft = (values: Pick<LRUCache<string, object>, 'getRemainingTTL'>, key: string) =>
  Math.max(Math.ceil(values.getRemainingTTL(key)), 0);
