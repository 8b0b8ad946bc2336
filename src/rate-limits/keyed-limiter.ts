import { Injectable } from '@nestjs/common';
import { Database, digest, RedisService, Script } from '#cache';
import { expiring } from '../common/index.js';
import { Settings } from '../config/index.js';
import { idempotencyMismatch } from '../idempotency/index.js';
import { Limiter, type Charge, type Consumption } from './limiter.js';

const KEYS_IN_MEMORY = 100_000;

/** Gives the request that first used the key. */
const CLAIM = new Script<string>(`
  local first = redis.call('GET', KEYS[1])
  if not first then redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
  return first or ARGV[1]
`);

/**
 * Charges a limit once for each Idempotency-Key. A refusal takes nothing, so it is remembered only
 * until its window ends: a client that waits for Retry-After may keep its key.
 */
@Injectable()
export class KeyedLimiter {
  /** Also holds Redis's answers, so that a retry during an outage is not charged again. */
  private readonly uses = expiring<{ request: string; answer: Promise<Consumption> }>(
    KEYS_IN_MEMORY,
  );

  constructor(
    private readonly limiter: Limiter,
    private readonly redis: RedisService,
    private readonly database: Database,
    private readonly settings: Settings,
  ) {}

  async charge(charge: Charge, idempotencyKey: string): Promise<Consumption> {
    const { family, name, rate, cost } = charge;
    const request = digest(JSON.stringify([family, name, rate.limit, rate.window_ms, cost]));
    const key = `${this.database.namespace}:limit-request:${digest(idempotencyKey)}`;
    const known = this.uses.get(key);
    if (known?.request === request) return { ...(await known.answer), replayed: true };
    if (known) throw idempotencyMismatch();

    const use = { request, answer: this.chargeShared(charge, key, request) };
    this.uses.set(key, use, { ttl: this.settings.idempotencyTtlMs });
    try {
      const { allowance, replayed } = await use.answer;
      // Of a replay, Redis alone knows how long it lasts.
      if (replayed) this.uses.delete(key);
      else if (!allowance.allowed) {
        this.uses.set(key, use, { ttl: allowance.reset_ms });
        await this.redis.attempt((client) => client.pexpire(key, allowance.reset_ms));
      }
      return { allowance, replayed };
    } catch (error) {
      this.uses.delete(key);
      throw error;
    }
  }

  /** Two steps, since on a cluster another request with this key may be for any slot. */
  private async chargeShared(charge: Charge, key: string, request: string): Promise<Consumption> {
    const ttlMs = this.settings.idempotencyTtlMs;
    const first = await this.redis.attempt((client) => CLAIM.run(client, [key], [request, ttlMs]));
    if (first !== undefined && first !== request) throw idempotencyMismatch();
    return this.limiter.charge(charge, { id: digest(key + request), ttlMs });
  }
}
