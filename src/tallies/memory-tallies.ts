import { ExpiringMap, fitsInt64 } from '../common/index.js';
import { sumOf, type Outcome, type TallyStore } from './tally-store.js';
import type { AddTallyOperation, Tally, TallyOperation } from './tally.dto.js';

/** Tallies without Redis. When it is full, a new tally is refused and none is dropped. */
export class MemoryTallies implements TallyStore {
  private readonly values: ExpiringMap<bigint>;

  constructor(capacity = 100_000) {
    this.values = new ExpiringMap(capacity);
  }

  run(operations: TallyOperation[]): Promise<Outcome[]> {
    return Promise.resolve(operations.map((operation) => this.apply(operation)));
  }

  private apply(operation: TallyOperation): Outcome {
    const entry = this.values.get(operation.name);
    const found = entry && { value: entry.value, ttl_ms: entry.ttlMs };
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
    this.values.update(operation.name, value);
    return { verdict: 'done', tally: { value, ttl_ms: found.ttl_ms } };
  }

  private store(target: { name: string; ttl_ms: number }, value: bigint, found?: Tally): Outcome {
    const { name, ttl_ms } = target;
    if (!this.values.makeRoom(name)) return { verdict: 'not_stored' };
    this.values.set(name, value, ttl_ms);
    return { verdict: found ? 'done' : 'created', tally: { value, ttl_ms } };
  }
}
