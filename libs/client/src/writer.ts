import { onAbort } from './aborts.js';
import { Batch } from './batch.js';
import { aborted } from './error.js';
import { encode, requestOf, sendWrite, type Repeat } from './operations.js';
import { Footprint, kindOf } from './order.js';
import { checkName } from './paths.js';
import type { SendOptions, Transport } from './transport.js';
import type { ApiRequest, Counter, CounterWriteOptions, Operation } from './types.js';
import { WriteQueue } from './write-queue.js';

/** Puts the writes of counters in line, in a batch where they can share one. */
export class Writer {
  readonly #transport: Transport;
  readonly #queue: WriteQueue;
  /** The last in line, if that is a batch. */
  #batch?: Batch;

  constructor(transport: Transport, maxRequests: number) {
    this.#transport = transport;
    this.#queue = new WriteQueue(maxRequests);
  }

  /** Not `async`, which would cost each call a second promise. */
  operate(
    op: Operation['op'],
    key: string,
    fields: object,
    options?: CounterWriteOptions,
  ): Promise<Counter | undefined> {
    try {
      checkName('info_key', key);
      const signal = options?.signal;
      if (signal?.aborted) throw aborted(signal);
      const hasEtag = (options?.ifMatch ?? options?.ifNoneMatch) !== undefined;
      const kind = hasEtag ? 0 : kindOf(op, fields);
      const isOwn = hasEtag || options?.idempotencyKey !== undefined;
      const members = isOwn ? undefined : encode(fields);
      if (members === undefined) {
        const request = requestOf(op, key, fields, options);
        return this.alone(request, new Footprint().add(key, kind), { signal });
      }
      const write = { op, key, kind, members, by: (fields as Repeat).by };
      if (!this.#batch?.takes(write)) {
        this.#batch = new Batch(this.#transport);
        this.#queue.add(this.#batch);
      }
      return this.#batch.add(write, signal);
    } catch (error) {
      return Promise.reject(error as Error);
    }
  }

  alone<Value>(
    request: ApiRequest,
    footprint: Footprint,
    { signal, inDoubt }: SendOptions = {},
  ): Promise<Value> {
    const until = performance.now() + this.#transport.deadlineMs;
    return new Promise((resolve, reject) => {
      const doubt = { mayHaveApplied: inDoubt, request };
      if (signal?.aborted) throw aborted(signal, doubt);
      const stopListening = signal && onAbort(signal, () => reject(aborted(signal, doubt)));
      const run = () => {
        stopListening?.();
        const options = { signal, until, inDoubt };
        return sendWrite<Value>(this.#transport, request, options).then(resolve, reject);
      };
      this.#batch = undefined;
      this.#queue.add({ footprint, run });
    });
  }
}
