import { randomBytes } from 'node:crypto';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { checked, digest, identifier, Problem, validated, type Input } from '../common/index.js';
import type { LockRequest } from './decide.js';
import { LockGate } from './lock-gate.js';
import { LockTable } from './lock-table.js';
import { AcquireDto, ExtendDto, ReleaseDto, type Grant } from './lock.dto.js';
import { Renewal } from './renewal.js';
import { WaitingRoom } from './waiting-room.js';

export interface HeldLock {
  fence: number;
  /** Aborts when the lock may have passed to someone else. */
  signal: AbortSignal;
}

const DEFAULT_TTL_MS = 10_000;

const ignore = () => undefined;

/** Locks that expire and never have two holders. The database decides; Redis only shields it. */
@Injectable()
export class LocksService implements OnModuleDestroy {
  private readonly room = new WaitingRoom();

  constructor(
    private readonly table: LockTable,
    private readonly gate: LockGate,
  ) {}

  /** Throws `lock_held` if the lock is not free in time. `signal` gives up the wait. */
  async acquire(name: string, options: Input<AcquireDto>, signal?: AbortSignal): Promise<Grant> {
    checked(identifier, 'name', name);
    const { ttl_ms, wait_ms } = validated(AcquireDto, options);
    const beganMs = performance.now();
    const attempt = () => this.attempt(name, ttl_ms, beganMs);

    let grant = wait_ms > 0 && this.room.hasLine(name) ? undefined : await attempt();
    const waitMs = wait_ms - (performance.now() - beganMs);
    if (!grant && waitMs > 0) grant = await this.room.retry(name, { waitMs, signal }, attempt);

    if (grant && signal?.aborted) await this.release(name, { token: grant.token }).catch(ignore);
    signal?.throwIfAborted();
    if (!grant) throw new Problem('lock_held', `The lock "${name}" is held.`, { name });
    return grant;
  }

  /** Throws `lock_not_held` unless the token holds the lock now. */
  async extend(name: string, options: Input<ExtendDto>): Promise<void> {
    const { token, ttl_ms } = validated(ExtendDto, options);
    await this.asHolder({ action: 'extend', name, holder: digest(token), ttlMs: ttl_ms });
  }

  /** Throws `lock_not_held` unless the token holds the lock now. */
  async release(name: string, options: Input<ReleaseDto>): Promise<void> {
    const { token } = validated(ReleaseDto, options);
    await this.asHolder({ action: 'release', name, holder: digest(token), ttlMs: 0 });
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
    this.room.close();
  }

  private async attempt(name: string, ttlMs: number, beganMs: number): Promise<Grant | undefined> {
    if (!(await this.gate.enter(name, ttlMs))) return undefined;
    const token = randomBytes(16).toString('base64url');
    const waited_ms = Math.floor(performance.now() - beganMs);
    try {
      const request = { action: 'acquire', name, holder: digest(token), ttlMs } as const;
      const { accepted, heldMs, revision } = await this.table.submit(request);
      if (accepted) return { token, fence: revision, waited_ms };
      await this.gate.openIn(name, heldMs);
      return undefined;
    } catch (error) {
      // Nobody else will ever know this token.
      if (error instanceof Problem && error.code === 'outcome_unknown') {
        this.release(name, { token }).catch(ignore);
      }
      await this.gate.openIn(name, 0);
      throw error;
    }
  }

  private async asHolder(request: LockRequest): Promise<void> {
    const { name } = request;
    checked(identifier, 'name', name);
    if ((await this.table.submit(request)).accepted) return;
    const detail = `The token does not hold the lock "${name}"; it may have expired.`;
    throw new Problem('lock_not_held', detail, { name });
  }
}
