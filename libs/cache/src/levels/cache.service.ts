import { Injectable } from '@nestjs/common';
import { Follower, Lease, Settlement, type Stamp, type Tag } from '../change-log/index.js';
import {
  Clock,
  CoreOptions,
  metrics,
  Problem,
  shedCounter,
  withDeadline,
} from '../common/index.js';
import { failRead, isOutage, unavailable } from '../database/index.js';
import { LaneFull } from './lane.js';
import { MemoryLevel } from './memory-level.js';
import {
  ANSWER_DEADLINE_MS,
  Demand,
  late,
  type Entry,
  type Level,
  type Presence,
  type Query,
  type Read,
} from './query.js';
import { RedisLevel } from './redis-level.js';

const MAX_FLIGHTS = 10_000;
/** A few lookups could start enough refreshes to leave no room for misses. */
const REFRESH_BELOW_FLIGHTS = MAX_FLIGHTS / 2;
const ABSENCE_TTL_MS = 30_000;
/** A caller who has waited longer is refused at once, or the refusal could miss its deadline. */
const HOLD_BACK_UNTIL_MS = 1000;
const TTL_JITTER = 0.1;
const REFRESH_SHARE = 0.8;

const countShed = shedCounter('read_queue');

/** A load in flight. */
interface Flight {
  began: Stamp;
  demand: Demand;
  /** Its value is right for every read that needs no more than its `asOf`. */
  result: Promise<Read<unknown>>;
}

/** Reads through memory, Redis and the database. No value is stale, or shown before it is settled. */
@Injectable()
export class CacheService {
  private readonly flights = new Map<string, Flight>();

  constructor(
    private readonly options: CoreOptions,
    private readonly clock: Clock,
    private readonly follower: Follower,
    private readonly lease: Lease,
    private readonly settlement: Settlement,
    private readonly memory: MemoryLevel,
    private readonly redis: RedisLevel,
  ) {
    // A load in flight may have read a server whose history this no longer is.
    follower.on('reset', () => this.flights.clear());
  }

  /** A hit that needs no I/O at all, if there is one. */
  peek<Value>(query: Query<Value>): Read<Value> | undefined {
    const hit = this.lease.isHeld ? this.fromMemory(query) : undefined;
    if (!hit || !(query.isRecorded || this.settlement.covers(hit.entry.tags))) return undefined;
    metrics.reads.memory++;
    return hit;
  }

  /** A load that only this caller waits for ends when it has left. */
  async read<Value>(query: Query<Value>, caller?: Presence): Promise<Read<Value>> {
    const hit = this.peek(query);
    if (hit) return hit;
    const askedMs = this.clock.now();
    return withDeadline(this.fetch(query, caller), ANSWER_DEADLINE_MS, late).catch(
      (error: unknown) => {
        const isLate =
          error instanceof LaneFull && this.clock.now() - askedMs >= HOLD_BACK_UNTIL_MS;
        return failRead(isLate ? new Problem(error.code, error.message) : error);
      },
    );
  }

  /** Whether an entry that was read earlier still holds, as far as this instance has heard. */
  isCurrent({ stamp, tags, expiresAt }: Entry<unknown>): boolean {
    return (
      expiresAt > this.clock.wallNow() && this.follower.history.unchangedSince(stamp.revision, tags)
    );
  }

  /** For `derive`: the value as of the last applied entry, which may not be shown before it is settled. */
  held<Value>(query: Query<Value>): Entry<Value> | undefined {
    return this.fromMemory(query)?.entry;
  }

  /** Write-through: `value` is what the log entry `stamp` left. */
  put<Value>(query: Query<Value>, value: Value, stamp: Stamp): void {
    this.memory.set(query.key, this.entryOf(query, value, stamp, this.clock.wallNow()));
  }

  /** Write-through for a value that is worth its memory only if someone has read it. */
  replace<Value>(query: Query<Value>, value: Value, stamp: Stamp): void {
    if (this.memory.has(query.key)) this.put(query, value, stamp);
  }

  private async fetch<Value>(query: Query<Value>, caller?: Presence): Promise<Read<Value>> {
    if (!this.lease.isHeld) await this.follower.poll();
    const { history } = this.follower;
    const read = await this.fresh(query, caller);
    if (!query.isRecorded) {
      if (history !== this.follower.history) throw changed();
      await this.settlement.of(read.entry.tags);
    }
    metrics.reads[read.level]++;
    return read;
  }

  private async fresh<Value>(query: Query<Value>, caller?: Presence): Promise<Read<Value>> {
    const { history } = this.follower;
    const needed = history.applied.revision;
    const isFresh = (stamp: Stamp, tags: readonly Tag[]) =>
      stamp.revision >= needed ? history.knows(stamp) : history.isGood(stamp, tags);

    // A load that began too early is followed by one that did not, so this runs twice at most.
    for (;;) {
      if (history !== this.follower.history) throw changed();
      const hit = this.fromMemory(query);
      if (hit) return hit;
      const { began, result } = this.flightOf(query, caller);
      try {
        const read = await result;
        if (isFresh(read.asOf, read.entry.tags)) return read as Read<Value>;
      } catch (error) {
        // A loader's "not found" can be as stale as a value.
        if (isFresh(began, query.tags) || isOutage(error) || isUnavailable(error)) throw error;
      }
    }
  }

  private fromMemory<Value>(query: Query<Value>): Read<Value> | undefined {
    const now = this.clock.wallNow();
    const derived = query.isTransient && this.derived(query, now);
    if (derived) return derived;
    const entry = this.memory.get(query.key, now) as Entry<Value> | undefined;
    if (!entry) return query.isTransient ? undefined : this.derived(query, now);
    const isDue = now > entry.refreshAt && !this.flights.has(query.key);
    if (isDue && this.flights.size < REFRESH_BELOW_FLIGHTS) {
      this.flightOf(query, undefined, entry.expiresAt).result.catch(() => undefined);
    }
    return { entry, level: 'memory', asOf: this.follower.applied };
  }

  private derived<Value>(query: Query<Value>, now: number): Read<Value> | undefined {
    const [value, asOf] = [query.derive?.(), this.follower.applied];
    if (value === undefined) return undefined;
    const entry = this.entryOf(query, value, asOf, now);
    if (!query.isTransient) this.memory.set(query.key, entry);
    return { entry, level: 'memory', asOf };
  }

  /** One load per key. A refresh wants an entry that outlives the one in memory. */
  private flightOf(query: Query<unknown>, caller?: Presence, outlive = 0): Flight {
    const running = this.flights.get(query.key);
    if (running && !running.demand.isAbandoned) {
      running.demand.add(caller);
      return running;
    }
    const [began, demand] = [this.follower.applied, new Demand(caller)];
    if (this.flights.size >= MAX_FLIGHTS) {
      countShed();
      const refusal = unavailable('Too many reads are waiting for the database');
      return { began, demand, result: Promise.reject(refusal) };
    }
    const result = withDeadline(
      this.load(query, demand, outlive),
      ANSWER_DEADLINE_MS,
      late,
    ).finally(() => {
      if (this.flights.get(query.key) === flight) this.flights.delete(query.key);
    });
    const flight: Flight = { began, demand, result };
    this.flights.set(query.key, flight);
    return flight;
  }

  private async load(
    query: Query<unknown>,
    demand: Demand,
    outlive: number,
  ): Promise<Read<unknown>> {
    const { history } = this.follower;
    const gathered = query.gather && (await this.gathered(query, demand));
    if (gathered && history === this.follower.history) return gathered;
    const shared = await this.redis.get(query);
    const asOf = history.applied;
    const now = this.clock.wallNow();
    if (
      shared &&
      shared.expiresAt > Math.max(now, outlive) &&
      // An instance with a longer TTL may have stored it.
      shared.expiresAt <= now + this.options.ttlMs &&
      history.isGood(shared.stamp, shared.tags)
    ) {
      metrics.loads.redis++;
      if (history === this.follower.history) this.memory.set(query.key, shared);
      return { entry: shared, level: 'redis', asOf };
    }
    metrics.loads.database++;
    const entry = this.entryOf(query, await query.load(demand), asOf, now);
    // The load may have seen later commits, whose entries say when it may be stored and shown.
    if (!query.isRecorded && demand.seenRevision > history.applied.revision) {
      await this.follower.poll();
    }
    if (history === this.follower.history && history.isGood(asOf, entry.tags)) {
      this.memory.set(query.key, entry);
      if (!query.local) this.redis.set(query, entry);
    }
    return { entry, level: 'database', asOf };
  }

  /** Its level is the slowest that a part came from. */
  private async gathered(query: Query<unknown>, demand: Demand) {
    let level: Level = 'memory';
    const isWanted = () => demand.isWanted();
    await query.gather?.(async (part) => {
      const read = await this.fresh(part, isWanted);
      if (level !== 'database' && read.level !== 'memory') level = read.level;
    }, demand);
    const derived = this.derived(query, this.clock.wallNow());
    return derived && { ...derived, level };
  }

  private entryOf<Value>(query: Query<Value>, value: Value, stamp: Stamp, now: number) {
    const ownTtlMs = Math.min(query.ttlMs ?? Infinity, value === null ? ABSENCE_TTL_MS : Infinity);
    const ttlMs = Math.min(ownTtlMs, this.options.ttlMs) * (1 - TTL_JITTER * Math.random());
    return {
      value,
      stamp,
      tags: query.tags,
      refreshAt: now + Math.floor(query.isRefreshed === false ? ttlMs : ttlMs * REFRESH_SHARE),
      expiresAt: now + Math.floor(ttlMs),
      memo: undefined,
    } satisfies Entry<Value>;
  }
}

const changed = () => unavailable('The database has changed');

const isUnavailable = (error: unknown) => error instanceof Problem && error.code === 'unavailable';
