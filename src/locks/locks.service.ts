import { randomBytes } from 'node:crypto';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { digest, Problem } from '#cache';
import { checked, identifier, validated, type Input } from '../common/index.js';
import { recordId } from '../idempotency/index.js';
import { LockGate } from './lock-gate.js';
import { LockTable, type LockJob, type LockRequest, type Verdict } from './lock-table.js';
import { LockWaiters } from './lock-waiters.js';
import { AcquireDto, ExtendDto, ReleaseDto, type Grant } from './lock.dto.js';
import { Renewal } from './renewal.js';

export interface HeldLock {
  fence: number;
  /** Aborts when the lock may have passed to someone else. */
  signal: AbortSignal;
}

export interface LockOptions {
  /** A repeat with the same key gets the first answer, if that was a success. */
  idempotencyKey?: string;
  /** @internal Whose idempotency key it is. */
  space?: string;
  /** Called if the answer is such a repeat. */
  onReplay?(): void;
}

const DEFAULT_TTL_MS = 10_000;

const ignore = () => undefined;

/** Locks that expire and never have two holders. The database decides; Redis only shields it. */
@Injectable()
export class LocksService implements OnModuleDestroy {
  private readonly waiters = new LockWaiters();

  constructor(
    private readonly table: LockTable,
    private readonly gate: LockGate,
  ) {}

  /** Throws `lock_held` if the lock is not free in time. `signal` gives up the wait. */
  async acquire(
    name: string,
    input: Input<AcquireDto>,
    signal?: AbortSignal,
    options: LockOptions = {},
  ): Promise<Grant> {
    checked(identifier, 'name', name);
    const { ttl_ms, wait_ms } = validated(AcquireDto, input);
    const beganMs = performance.now();
    const attempt = () => this.attempt(name, ttl_ms, beganMs, options);
    // A retry may be the holder's own, which neither waits in line nor loses its lock by hanging up.
    const isKeyed = options.idempotencyKey !== undefined;
    let grant = wait_ms > 0 && this.waiters.hasLine(name) && !isKeyed ? undefined : await attempt();
    const waitMs = wait_ms - (performance.now() - beganMs);
    if (!grant && waitMs > 0) grant = await this.waiters.retry(name, { waitMs, signal }, attempt);

    if (grant && signal?.aborted && !isKeyed)
      await this.release(name, { token: grant.token }).catch(ignore);
    signal?.throwIfAborted();
    if (!grant) throw new Problem('lock_held', `The lock "${name}" is held.`, { name });
    return grant;
  }

  /** Throws `lock_not_held` unless the token holds the lock now. */
  async extend(name: string, input: Input<ExtendDto>, options: LockOptions = {}): Promise<void> {
    const { token, ttl_ms } = validated(ExtendDto, input);
    await this.asHolder({ action: 'extend', name, holder: digest(token), ttlMs: ttl_ms }, options);
  }

  /** Throws `lock_not_held` unless the token holds the lock now. */
  async release(name: string, input: Input<ReleaseDto>, options: LockOptions = {}): Promise<void> {
    const { token } = validated(ReleaseDto, input);
    await this.asHolder({ action: 'release', name, holder: digest(token), ttlMs: 0 }, options);
    await this.gate.openIn(name, 0);
  }

  /** Holds the lock while `work` runs. If it was lost meanwhile, throws `lock_not_held`. */
  async withLock<T>(
    name: string,
    work: (lock: HeldLock) => T | Promise<T>,
    { ttl_ms = DEFAULT_TTL_MS, ...options }: Input<AcquireDto> = {},
  ): Promise<T> {
    const beganMs = performance.now();
    const { token, fence, waited_ms } = await this.acquire(name, { ttl_ms, ...options });
    const extend = () => this.extend(name, { token, ttl_ms });
    const renewal = new Renewal(ttl_ms, beganMs + waited_ms, extend);
    const { signal } = renewal;
    try {
      signal.throwIfAborted();
      return await work({ fence, signal });
    } finally {
      renewal.stop();
      // A lock that cannot be released expires.
      await this.release(name, { token }).catch(ignore);
      signal.throwIfAborted();
    }
  }

  onModuleDestroy(): void {
    this.waiters.close();
  }

  private async attempt(name: string, ttlMs: number, beganMs: number, options: LockOptions) {
    const isKeyed = options.idempotencyKey !== undefined;
    if (!(await this.gate.enter(name, ttlMs)) && !isKeyed) return undefined;
    const token = randomBytes(16).toString('base64url');
    const waited_ms = Math.floor(performance.now() - beganMs);
    try {
      const request = { action: 'acquire', name, holder: digest(token), ttlMs } as const;
      const { grant, heldMs, replayed } = await this.submit(
        { ...request, grant: { token, waited_ms } },
        options,
      );
      if (!grant || replayed) await this.gate.openIn(name, replayed ? 0 : heldMs);
      return grant;
    } catch (error) {
      // Without a key to retry with, nobody will ever know this token.
      if (!isKeyed && error instanceof Problem && error.code === 'outcome_unknown') {
        this.release(name, { token }).catch(ignore);
      }
      await this.gate.openIn(name, 0);
      throw error;
    }
  }

  private async asHolder(request: LockRequest, options: LockOptions): Promise<void> {
    const { name } = request;
    checked(identifier, 'name', name);
    if ((await this.submit(request, options)).accepted) return;
    const detail = `The token does not hold the lock "${name}": it is not the one that acquiring gave, or the lock has since been released or has expired.`;
    throw new Problem('lock_not_held', detail, { name });
  }

  private async submit(job: LockJob, options: LockOptions): Promise<Verdict> {
    const { action, name, holder, ttlMs } = job;
    const key = options.idempotencyKey;
    if (key === undefined) return this.table.submit(job);
    const once = {
      key: recordId(key, action, options.space),
      fingerprint: digest(JSON.stringify([name, ttlMs, action === 'acquire' ? '' : holder])),
    };
    const verdict = await this.table.submit({ ...job, once });
    if (verdict.replayed) options.onReplay?.();
    return verdict;
  }
}
