import { invalid, orNull } from './error.js';
import { toJson } from './json.js';
import { Keys } from './keys.js';
import { Limits } from './limits.js';
import { feed, listing, type Listing } from './listing.js';
import { Locks } from './locks.js';
import { BATCH_PATH } from './operations.js';
import { Footprint } from './order.js';
import { counterPath, COUNTERS, INT64, withQuery } from './paths.js';
import { Reader } from './reader.js';
import { Rules } from './rules.js';
import { Tallies } from './tallies.js';
import { keyed, positive, readJson, Transport } from './transport.js';
import type {
  Absent,
  ApiRequest,
  CallOptions,
  Change,
  ClientOptions,
  Conditions,
  Counter,
  CounterWriteOptions,
  Fields,
  FollowOptions,
  Query,
  RankedCounter,
  Schemas,
  Target,
  WatchOptions,
  WriteOptions,
} from './types.js';
import { watch } from './watch.js';
import { Writer } from './writer.js';

/** Proxies often refuse a request line of over 8 KiB. */
const MAX_PATH_LENGTH = 4000;

const NO_FIELDS = Object.freeze({});

/** A client of one NumInfo service. Make one and share it, so that calls can share requests. */
export class NumInfo {
  readonly rules: Rules;
  readonly keys: Keys;
  readonly locks: Locks;
  readonly limits: Limits;
  readonly tallies: Tallies;
  readonly #transport: Transport;
  readonly #reader: Reader;
  readonly #writer: Writer;

  constructor(options: ClientOptions) {
    const transport = (this.#transport = new Transport(options));
    this.#reader = new Reader(transport);
    this.#writer = new Writer(transport, positive('maxRequests', options.maxRequests ?? 32));
    this.rules = new Rules(transport);
    this.keys = new Keys(transport);
    this.locks = new Locks(transport);
    this.limits = new Limits(transport);
    this.tallies = new Tallies(transport);
  }

  async get(target: Target, options?: CallOptions): Promise<Counter | null> {
    if (typeof target === 'string') return this.#reader.get(target, options?.signal);
    return this.#read<Counter>(counterPath(target), {}, options).catch(orNull);
  }

  /** The ETag is for the `ifMatch` of a write. */
  async getWithEtag(
    target: Target,
    options?: CallOptions,
  ): Promise<(Counter & { etag: string }) | null> {
    const path = withQuery(counterPath(target), INT64);
    const read = async (response: Response) => {
      const counter = await readJson<Counter>(response);
      const etag = response.headers.get('etag');
      if (etag === null) throw new SyntaxError('It has no ETag.');
      return { ...counter, etag };
    };
    return this.#transport
      .send({ method: 'GET', path }, { signal: options?.signal }, read)
      .catch(orNull);
  }

  /** In the order asked, with null where there is no counter. */
  async lookup(keys: readonly string[], options?: CallOptions): Promise<(Counter | null)[]> {
    if (Array.isArray(keys) && keys.length === 0) return [];
    const patience = { signal: options?.signal, isRead: true };
    const request = askFor('lookup', keys);
    return (await this.#transport.json<Schemas['CounterItems']>(request, patience)).items;
  }

  /** `limit` is the size of a page, not of the whole. */
  list(query?: Query<'numInfoList'>, options?: CallOptions): Listing<RankedCounter> {
    return listing(this.#transport, COUNTERS, { ...query, ...INT64 }, options);
  }

  async rank(
    key: string,
    query?: Query<'numInfoRank'>,
    options?: CallOptions,
  ): Promise<Schemas['CounterRank']> {
    return this.#read(`${counterPath(key)}/rank`, query, options);
  }

  async sum(query?: Query<'numInfoSum'>, options?: CallOptions): Promise<Schemas['CounterSum']> {
    return this.#read(`${COUNTERS}/sum`, query, options);
  }

  /** Each counter now, and then as it changes. It reconnects until `signal` aborts or the loop is left. */
  async *watch(
    keys: readonly string[],
    options?: WatchOptions,
  ): AsyncGenerator<Counter | Absent, void> {
    yield* watch(this.#transport, askFor('watch', keys), options);
  }

  history(query: Omit<Query<'historyHistory'>, 'wait_ms'>, options?: CallOptions): Listing<Change> {
    return listing(this.#transport, `${COUNTERS}/history`, { ...query, ...INT64 }, options);
  }

  /** Every change once, in commit order, and then each as it comes. It outlasts outages. */
  feed(
    query: Omit<Query<'historyHistory'>, 'wait_ms' | 'sort'>,
    options?: FollowOptions,
  ): Listing<Change> {
    return feed(this.#transport, query, options);
  }

  async series(
    query: Omit<Query<'historySeries'>, 'from' | 'to'> & {
      from: string | Date;
      to?: string | Date;
    },
    options?: CallOptions,
  ): Promise<Schemas['Series']> {
    return this.#read(`${COUNTERS}/series`, query, options);
  }

  /** The bytes of one snapshot. If it breaks off, the loop throws. */
  async *export(
    query: { prefix?: string; format?: 'csv' | 'jsonl' } = {},
    options?: CallOptions,
  ): AsyncGenerator<Uint8Array<ArrayBuffer>, void> {
    const path = withQuery(`${COUNTERS}/export`, query);
    yield* this.#transport.stream({ method: 'GET', path }, { signal: options?.signal });
  }

  /** The state of the instance that answers. It needs `admin`. */
  async status(options?: CallOptions): Promise<Schemas['InstanceStatus']> {
    return this.#transport.get('/v1/status', options);
  }

  /** Rates and latency over the last minute, on the instance that answers. */
  async activity(options?: CallOptions): Promise<Schemas['Activity']> {
    return this.#transport.get('/v1/activity', options);
  }

  /** The counters that the instance that answers has written most in the last minute. */
  async mostWritten(
    query?: Query<'activityCounters'>,
    options?: CallOptions,
  ): Promise<Schemas['HotCounterList']> {
    return this.#read('/v1/activity/counters', query, options);
  }

  increment(
    key: string,
    fields: Fields<'IncrementDto'> & Conditions = NO_FIELDS,
    options?: CounterWriteOptions,
  ): Promise<Counter> {
    return this.#writer.operate('increment', key, fields, options) as Promise<Counter>;
  }

  set(
    key: string,
    fields: Fields<'SetDto'> & Conditions,
    options?: CounterWriteOptions,
  ): Promise<Counter> {
    return this.#writer.operate('set', key, fields, options) as Promise<Counter>;
  }

  async delete(
    target: Target,
    fields: Query<'numInfoDeleteByKey'> & Conditions = NO_FIELDS,
    options?: CounterWriteOptions,
  ): Promise<void> {
    if (typeof target === 'string') await this.#writer.operate('delete', target, fields, options);
    else
      await this.#write(
        'DELETE',
        withQuery(counterPath(target), fields, INT64),
        undefined,
        Footprint.ALL,
        options,
      );
  }

  async create(fields: Fields<'CreateDto'>, options?: WriteOptions): Promise<Counter> {
    return this.#write('POST', withQuery(COUNTERS, INT64), fields, Footprint.of(fields), options);
  }

  /** Changes only the fields that are given. A new `info_key` renames the counter. */
  async update(
    target: Target,
    fields: Fields<'UpdateDto'>,
    options?: CounterWriteOptions,
  ): Promise<Counter> {
    const footprint = typeof target === 'string' ? Footprint.of(fields).add(target) : Footprint.ALL;
    return this.#write('PATCH', withQuery(counterPath(target), INT64), fields, footprint, options);
  }

  /** In order, all or none. */
  async transact(
    fields: Fields<'TransactionDto'>,
    options?: WriteOptions,
  ): Promise<Schemas['CounterItems']> {
    const path = withQuery(`${COUNTERS}/transactions`, INT64);
    return this.#write('POST', path, fields, footprintOf(fields), options);
  }

  /** In order, each on its own, under one idempotency key. A refusal is among the results. */
  async batch(
    fields: Fields<'BatchDto'>,
    options?: WriteOptions,
  ): Promise<Schemas['BatchResults']> {
    return this.#write('POST', BATCH_PATH, fields, footprintOf(fields), options);
  }

  /** Deletes up to `limit` counters. Call again while `more` is true. It needs `admin`. */
  async deleteByPrefix(
    query: Query<'numInfoDeleteByPrefix'>,
    options?: WriteOptions,
  ): Promise<Schemas['CountersDeleted']> {
    return this.#write('DELETE', withQuery(COUNTERS, query), undefined, Footprint.ALL, options);
  }

  /** Settles a write that may have been applied: give it the `request` of the error. */
  async resend<Value = Counter>(request: ApiRequest, options?: CallOptions): Promise<Value> {
    const { path, idempotencyKey } = { ...request } as Partial<ApiRequest>;
    if (!idempotencyKey || !path?.startsWith('/v1/')) {
      throw invalid('request', 'must be the request of a NumInfoError');
    }
    return this.#writer.alone(request, new Footprint(), { signal: options?.signal, inDoubt: true });
  }

  #read<Value>(path: string, query: object = {}, options?: CallOptions): Promise<Value> {
    return this.#transport.get(withQuery(path, query, INT64), options);
  }

  #write<Value>(
    method: ApiRequest['method'],
    path: string,
    fields: object | undefined,
    footprint: Footprint,
    options?: CounterWriteOptions,
  ): Promise<Value> {
    const request = keyed(method, path, fields, options);
    return this.#writer.alone(request, footprint, { signal: options?.signal });
  }
}

const footprintOf = (fields?: Fields<'BatchDto'>) => Footprint.of(fields?.operations);

/** A GET where the keys fit in a URL, since caches can answer that. */
function askFor(route: 'lookup' | 'watch', key: readonly string[]): ApiRequest {
  const path = withQuery(`${COUNTERS}/${route}`, { key }, INT64);
  if (path.length <= MAX_PATH_LENGTH) return { method: 'GET', path };
  return { method: 'POST', path: withQuery(`${COUNTERS}/${route}`, INT64), body: toJson({ key }) };
}
