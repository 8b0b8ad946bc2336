import { NumInfoError } from './error.js';
import { exact } from './json.js';
import { isConditional } from './order.js';
import { counterPath, COUNTERS, INT64, withQuery } from './paths.js';
import { keyed, type SendOptions, type Transport } from './transport.js';
import type {
  ApiRequest,
  Counter,
  CounterWriteOptions,
  Fields,
  Int64,
  Operation,
  Schemas,
} from './types.js';

export const BATCH_PATH = withQuery(`${COUNTERS}/batch`, INT64);

export type BatchResults = Schemas['BatchResults'];
type Result = BatchResults['results'][number];

/** An operation as JSON, or nothing if it is so wrong that it might spoil a whole batch. */
export function encode(op: string, info_key: string, fields: unknown): string | undefined {
  const operation: Record<string, unknown> = { op, info_key };
  if (typeof fields !== 'object' || fields === null) return undefined;
  for (const name in fields) {
    const value = (fields as Record<string, unknown>)[name];
    const isTaken = name in operation || name === 'times';
    if (isTaken || typeof value === 'object' || typeof value === 'function') return undefined;
    operation[name] = exact(name, value);
  }
  return JSON.stringify(operation);
}

/** The request for one operation on its own. Only the route of batches takes conditions. */
export function requestOf(
  op: Operation['op'],
  key: string,
  fields: object,
  options?: CounterWriteOptions,
): ApiRequest {
  if (isConditional(fields)) {
    const operations = [{ ...fields, op, info_key: key }];
    return { ...keyed('POST', BATCH_PATH, { operations }, options), index: 0 };
  }
  const path = counterPath(key);
  if (op === 'delete') return keyed('DELETE', withQuery(path, fields, INT64), undefined, options);
  if (op === 'set') return keyed('PUT', withQuery(path, INT64), fields, options);
  return keyed('POST', withQuery(`${path}/increment`, INT64), fields, options);
}

/** What tells the result of each of an operation's times from that of the last. */
export type Repeat = Pick<Fields<'BatchIncrement'>, 'by' | 'times'>;

/** What a caller gets of a batch: the same as it would alone. */
export function resultOf(result: Result | undefined, { by = 1, times = 1 }: Repeat, turn = 0) {
  if (!result) return undefined;
  if ('error' in result) {
    const { error, applied = 0, counter } = result;
    return turn < applied ? earlier(counter as Counter, by, applied - 1 - turn) : errorOf(error);
  }
  return earlier(result, by, times - 1 - turn);
}

const earlier = (last: Counter, by: Int64, turns: number): Counter =>
  turns === 0 ? last : { ...last, info_num: last.info_num - BigInt(by) * BigInt(turns) };

function errorOf(error: Schemas['BatchError']): NumInfoError {
  const own = (text: string) => text.replace(/^operations\[\d+\]\./, '');
  const named = error.field === undefined ? {} : { field: own(error.field) };
  return new NumInfoError({ ...error, ...named, detail: own(error.detail) });
}

export async function sendWrite<Value = Counter | undefined>(
  transport: Transport,
  request: ApiRequest,
  options: SendOptions,
): Promise<Value> {
  if (request.index === undefined) return transport.json(request, options);
  const { operations } = JSON.parse(request.body ?? '') as { operations: Repeat[] };
  const { results } = await transport.json<BatchResults>(request, options);
  const result = resultOf(results[request.index], operations[request.index] ?? {}, request.turn);
  if (result instanceof NumInfoError) throw result;
  return result as Value;
}
