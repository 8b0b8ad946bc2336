import { segment } from './paths.js';
import { Renewal } from './renewal.js';
import { keyed, type Transport } from './transport.js';
import type { CallOptions, Fields, Schemas, WriteOptions } from './types.js';

const DEFAULT_TTL_MS = 10_000;

export interface HeldLock {
  /** Grows with each grant. Have what you guard refuse a lower one than it has seen. */
  fence: number;
  /** Aborts as soon as the lock may be lost. */
  signal: AbortSignal;
}

const pathOf = (name: string) => `/v1/locks/${segment('name', name)}`;

export class Locks {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** The lock lasts at least `waited_ms + ttl_ms` from this call. */
  async acquire(
    name: string,
    fields: Fields<'AcquireDto'>,
    options?: WriteOptions,
  ): Promise<Schemas['Grant']> {
    const request = keyed('POST', pathOf(name), fields, options);
    const waitMs = (fields as typeof fields | undefined)?.wait_ms;
    return this.#transport.json(request, { signal: options?.signal, waitMs });
  }

  async extend(name: string, fields: Fields<'ExtendDto'>, options?: WriteOptions): Promise<void> {
    await this.#change(`${pathOf(name)}/extend`, fields, options);
  }

  async release(name: string, fields: Fields<'ReleaseDto'>, options?: WriteOptions): Promise<void> {
    await this.#change(`${pathOf(name)}/release`, fields, options);
  }

  /** Renews the lock while `work` runs. Rejects with `lock_not_held` if it may have been lost. */
  async withLock<Value>(
    name: string,
    work: (lock: HeldLock) => Value | Promise<Value>,
    options: Partial<Fields<'AcquireDto'>> & CallOptions = {},
  ): Promise<Value> {
    const { signal, ttl_ms = DEFAULT_TTL_MS, ...fields } = options;
    const askedAt = performance.now();
    const { token, fence, waited_ms } = await this.acquire(name, { ...fields, ttl_ms }, { signal });

    const renewal = new Renewal(ttl_ms, (signal) =>
      this.extend(name, { token, ttl_ms }, { signal }),
    );
    try {
      await renewal.start(askedAt + waited_ms);
      const signals = signal ? [renewal.signal, signal] : [renewal.signal];
      const value = await work({ fence, signal: AbortSignal.any(signals) });
      renewal.check();
      return value;
    } finally {
      renewal.stop();
      // One that cannot be released expires.
      const patience = { signal: AbortSignal.timeout(ttl_ms) };
      await this.release(name, { token }, patience).catch(() => undefined);
    }
  }

  #change(path: string, fields: object, options?: WriteOptions) {
    const request = keyed('POST', path, fields, options);
    return this.#transport.json(request, { signal: options?.signal });
  }
}
