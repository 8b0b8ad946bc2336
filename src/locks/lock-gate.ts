import { Injectable } from '@nestjs/common';
import { Database, RedisService } from '#cache';

/**
 * Turns contenders away in Redis before they cost a transaction. It grants nothing, and stays
 * shut for one lease at most, so a wrong or lost key can only delay a holder.
 */
@Injectable()
export class LockGate {
  constructor(
    private readonly redis: RedisService,
    private readonly database: Database,
  ) {}

  /** Whether the caller may go on to the database. It shuts the gate behind itself. */
  async enter(name: string, ttlMs: number): Promise<boolean> {
    const shutMs = Math.min(ttlMs, this.database.leaseMs);
    return (
      (await this.redis.attempt((client) =>
        client.set(this.keyOf(name), 1, 'PX', shutMs, 'NX'),
      )) !== null
    );
  }

  /** Makes the gate open no later than the lock frees. */
  async openIn(name: string, heldMs: number): Promise<void> {
    if (heldMs >= this.database.leaseMs) return;
    // An expiry of 0 deletes the key.
    await this.redis.attempt((client) => client.pexpire(this.keyOf(name), heldMs));
  }

  private keyOf(name: string): string {
    return `${this.database.namespace}:lock:${name}`;
  }
}
