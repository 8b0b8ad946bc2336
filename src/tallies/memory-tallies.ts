import type { LRUCache } from 'lru-cache';
import { expiring, fitsInt64, msLeft } from '../common/index.js';
import {
  sumOf,
  type AddTallyOperation,
  type Outcome,
  type Tally,
  type TallyOperation,
  type TallyStore,
} from './tally.dto.js';

/** A purge reads every tally. */
const PURGE_EVERY_MS = 1000;

/** Tallies without Redis. When it is full, a new tally is refused and none is dropped. */
export class MemoryTallies implements TallyStore {
  private readonly values: LRUCache<string, bigint>;
  private purgedMs = -Infinity;

  constructor(capacity = 100_000) {
    this.values = expiring(capacity);
  }

  run(operations: TallyOperation[]): Promise<Outcome[]> {
    return Promise.resolve(operations.map((operation) => this.apply(operation)));
  }

  private apply(operation: TallyOperation): Outcome {
    const [value, ttl_ms] = [this.values.get(operation.name), msLeft(this.values, operation.name)];
    const found = value === undefined || ttl_ms === 0 ? undefined : { value, ttl_ms };
    switch (operation.op) {
      case 'get':
        return { verdict: 'done', tally: found };
      case 'delete':
        this.values.delete(operation.name);
        return { verdict: 'done', tally: found };
      case 'set':
        if (found && operation.if_absent) return { verdict: 'exists', tally: found };
        return this.store(operation, operation.value, found);
      case 'add':
        return this.add(operation, found);
    }
  }

  private add(operation: AddTallyOperation, found?: Tally): Outcome {
    const sum = sumOf(operation.amounts);
    const value = (found?.value ?? 0n) + sum;
    if (!fitsInt64(sum) || !fitsInt64(value)) return { verdict: 'overflow', tally: found };
    if (!found || operation.renew) return this.store(operation, value, found);
    this.values.set(operation.name, value, { noUpdateTTL: true });
    return { verdict: 'done', tally: { value, ttl_ms: found.ttl_ms } };
  }

  private store(target: { name: string; ttl_ms: number }, value: bigint, found?: Tally): Outcome {
    const { name, ttl_ms } = target;
    if (!found && !this.hasRoom()) return { verdict: 'not_stored' };
    this.values.set(name, value, { ttl: ttl_ms });
    return { verdict: found ? 'done' : 'created', tally: { value, ttl_ms } };
  }

  private hasRoom(): boolean {
    const { values } = this;
    if (values.size === values.maxSize && performance.now() - this.purgedMs >= PURGE_EVERY_MS) {
      this.purgedMs = performance.now();
      values.purgeStale();
    }
    return values.size < values.maxSize;
  }
}
