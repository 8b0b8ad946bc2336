import { Injectable } from '@nestjs/common';
import type { LRUCache } from 'lru-cache';
import { Database, RedisService, Script, tagBeside } from '#cache';
import { expiring, msLeft } from '../common/index.js';
import type { Rate } from '../config/index.js';
import type { Allowance } from './limit.dto.js';

const WINDOWS_PER_FAMILY = 100_000;

export interface Charge {
  /** A fixed word that keeps one feature's names from another's. */
  family: string;
  name: string;
  rate: Rate;
  /** At most the limit. */
  cost: number;
}

export interface Consumption {
  allowance: Allowance;
  replayed: boolean;
}

/** Under which name Redis keeps an answer for repeats, and how long. */
interface Once {
  id: string;
  ttlMs: number;
}

type Count = [allowed: 0 | 1, used: number, resetMs: number, replayed?: 1];

// One command makes the key and its expiry, so no failure can part them. rate-limiter-flexible
// would round windows to whole seconds, and charge for refused calls.
const CONSUME = new Script<Count>(`
  local cost, limit, window = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
  local function consume()
    local left = redis.call('PTTL', KEYS[1])
    if left <= 0 then
      if cost > 0 then redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[3]) end
      return {1, cost, window}
    end
    local used = tonumber(redis.call('GET', KEYS[1]))
    if cost > 0 and used + cost > limit then return {0, used, left} end
    return {1, redis.call('INCRBY', KEYS[1], ARGV[1]), left}
  end
  if not KEYS[2] then return consume() end

  local first = redis.call('GET', KEYS[2])
  if first then
    local count = cjson.decode(first)
    return {count[1], count[2], count[3], 1}
  end
  local count = consume()
  redis.call('SET', KEYS[2], cjson.encode(count), 'PX', count[1] == 1 and ARGV[4] or count[3])
  return count
`);

/** Counts fixed windows: in Redis for all instances, or else here for this one. */
@Injectable()
export class Limiter {
  /** Also holds Redis's last answers, so that an outage does not hand out fresh windows. */
  private readonly families = new Map<string, LRUCache<string, number>>();

  constructor(
    private readonly redis: RedisService,
    private readonly database: Database,
  ) {}

  /** Never rejects. */
  async count(family: string, name: string, rate: Rate, cost = 1): Promise<Allowance> {
    return (await this.charge({ family, name, rate, cost })).allowance;
  }

  /** Never rejects. */
  async charge(charge: Charge, once?: Once): Promise<Consumption> {
    const { family, name, rate, cost } = charge;
    const key = `${this.database.namespace}:limit:${family}:${rate.window_ms}:${name}`;
    const windows = this.windowsOf(family);
    // A count never falls within its window, so a flood past the limit need not reach Redis.
    const spent = !once && (windows.get(key) ?? 0) >= rate.limit;
    const shared =
      this.redis.client && !spent ? await this.countShared(key, charge, once) : undefined;
    const [allowed, used, reset_ms, replayed] = shared ?? countAlone(windows, key, rate, cost);
    if (shared && used > 0 && !replayed) windows.set(key, used, { ttl: reset_ms });
    const { limit } = rate;
    const remaining = Math.max(limit - used, 0);
    return {
      allowance: { allowed: allowed === 1, limit, remaining, reset_ms },
      replayed: replayed === 1,
    };
  }

  private countShared(key: string, { rate, cost }: Charge, once?: Once) {
    const keys = [key];
    if (once) keys.push(`${this.database.namespace}:limit-answer:${tagBeside(key)}:${once.id}`);
    const args = [cost, rate.limit, rate.window_ms, once?.ttlMs ?? 0];
    return this.redis.attempt((client) => CONSUME.run(client, keys, args));
  }

  private windowsOf(family: string): LRUCache<string, number> {
    const windows = this.families.get(family) ?? expiring<number>(WINDOWS_PER_FAMILY);
    this.families.set(family, windows);
    return windows;
  }
}

function countAlone(
  windows: LRUCache<string, number>,
  key: string,
  rate: Rate,
  cost: number,
): Count {
  const [used, leftMs] = [windows.get(key) ?? 0, msLeft(windows, key)];
  if (leftMs === 0) {
    if (cost > 0) windows.set(key, cost, { ttl: rate.window_ms });
    return [1, cost, rate.window_ms];
  }
  if (cost > 0 && used + cost > rate.limit) return [0, used, leftMs];
  windows.set(key, used + cost, { noUpdateTTL: true });
  return [1, used + cost, leftMs];
}
