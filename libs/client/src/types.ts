import type { NumInfoError } from './error.js';
import type { components, operations } from './openapi.js';

export type { ApiRequest } from './request.js';

/** Every shape of the OpenAPI document, by its name there. */
export type Schemas = components['schemas'];

/** A `number` must be a safe integer, and a `string` decimal. */
export type Int64 = bigint | number | string;

/** What a caller may pass for a shape. */
export type Input<Shape> = Shape extends bigint
  ? Int64
  : Shape extends object
    ? { readonly [Name in keyof Shape]: Input<Shape[Name]> }
    : Shape;

export type Fields<Name extends keyof Schemas> = Input<Schemas[Name]>;

export type Query<Name extends keyof operations> = Omit<
  NonNullable<operations[Name]['parameters']['query']>,
  'int64'
>;

export type Counter = Schemas['NumInfo'];
export type RankedCounter = Schemas['RankedCounter'];
export type Change = Schemas['HistoryItem'];
export type Bucket = Schemas['SeriesBucket'];
export type Rule = Schemas['PrefixRule'];
export type Tally = Schemas['Tally'];
export type Operation = Fields<'BatchDto'>['operations'][number];
export type Conditions = Pick<Fields<'DeleteOperation'>, 'if_num' | 'if_absent'>;

/** A counter's key, or its id. */
export type Target = string | { readonly id: number };

/** What a watch gives for a key that has no counter. */
export interface Absent {
  info_key: string;
  info_num: null;
}

export interface ClientOptions {
  /** Where the service is, with the path that a proxy serves it under. */
  url: string | URL;
  apiKey?: string;
  /** How long a call may take with all its retries. The default is 30,000. */
  deadlineMs?: number;
  /** How long one attempt may take before its answer counts as lost. The default is 10,000. */
  attemptMs?: number;
  /** How long a watch or an export may be silent before it counts as broken. The default is 40,000. */
  silenceMs?: number;
  /** The most requests with writes of counters in flight at once. The default is 32. */
  maxRequests?: number;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface CallOptions {
  signal?: AbortSignal;
}

export interface WriteOptions extends CallOptions {
  /** Your own key, such as an order number, so that another process can repeat this write. */
  idempotencyKey?: string;
}

export interface CounterWriteOptions extends WriteOptions {
  /** Refuse unless the counter still has this ETag. */
  ifMatch?: string;
  /** With `*`, refuse if the counter exists. */
  ifNoneMatch?: string;
}

export interface FollowOptions extends CallOptions {
  /** Called for each failure that is followed by another attempt. */
  onRetry?: (error: NumInfoError) => void;
}

export interface WatchOptions extends FollowOptions {
  /** Called when a connection gives its first counter. */
  onOpen?: () => void;
}
