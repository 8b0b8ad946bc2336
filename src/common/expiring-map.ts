import { LRUCache } from 'lru-cache';

const SWEEP_EVERY_MS = 1000;

/** Values with a time to live, and a bound on their number. */
export class ExpiringMap<Value> {
  private readonly entries: LRUCache<string, { value: Value; expiresAtMs: number }>;
  private sweptMs = -Infinity;

  constructor(private readonly capacity: number) {
    // Unlike `max`, a size allocates nothing up front.
    this.entries = new LRUCache({ maxSize: capacity, sizeCalculation: () => 1 });
  }

  get(key: string): { value: Value; ttlMs: number } | undefined {
    const entry = this.entries.get(key);
    const ttlMs = entry ? entry.expiresAtMs - nowMs() : 0;
    return entry && ttlMs > 0 ? { value: entry.value, ttlMs } : undefined;
  }

  /** Without room, the entry that has gone unused the longest gives way. */
  set(key: string, value: Value, ttlMs: number): void {
    this.makeRoom(key);
    this.entries.set(key, { value, expiresAtMs: nowMs() + ttlMs });
  }

  /** Changes a value and leaves its expiry. */
  update(key: string, value: Value): void {
    const entry = this.entries.get(key);
    if (entry) entry.value = value;
  }

  delete(key: string): void {
    this.entries.delete(key);
  }

  /** Drops what has expired if need be, and returns whether the key fits. */
  makeRoom(key: string): boolean {
    if (this.entries.size < this.capacity || this.entries.has(key)) return true;
    const now = nowMs();
    if (now - this.sweptMs < SWEEP_EVERY_MS) return false;
    this.sweptMs = now;
    for (const [name, { expiresAtMs }] of [...this.entries]) {
      if (expiresAtMs <= now) this.entries.delete(name);
    }
    return this.entries.size < this.capacity;
  }
}

const nowMs = () => Math.floor(performance.now());
