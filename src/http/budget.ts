import { LRUCache } from 'lru-cache';
import { metrics } from '../metrics/index.js';

/**
 * Bounds the bytes that are buffered for clients. Room is made by evicting whoever has gone longest
 * without progress: if newcomers were refused instead, a few stalled clients could shut all out.
 */
export class Budget<Holder extends object> {
  private readonly held: LRUCache<Holder, number>;

  constructor(
    maxBytes: number,
    private readonly onEvict: (holder: Holder) => void,
  ) {
    this.held = new LRUCache({
      maxSize: maxBytes,
      sizeCalculation: (bytes) => bytes,
      disposeAfter: (_, holder, reason) => {
        if (reason === 'evict') this.evict(holder);
      },
    });
  }

  /** A negative amount gives bytes back. */
  add(holder: Holder, bytes: number): void {
    const total = (this.held.peek(holder) ?? 0) + bytes;
    this.release(holder);
    if (total > this.held.maxSize) this.evict(holder);
    else if (total > 0) this.held.set(holder, total);
  }

  release(holder: Holder): void {
    this.held.delete(holder);
  }

  private evict(holder: Holder): void {
    metrics.sheds.buffers++;
    this.onEvict(holder);
  }
}
