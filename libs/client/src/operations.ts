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

const NOT_FIELDS = new Set(['op', 'info_key', 'times']);

type Members = Record<string, unknown>;

let last = { given: {} as Members, count: 0, json: '' };

/** Fields as members of JSON, or nothing if they are so wrong that they might spoil a whole batch. */
export function encode(fields: unknown): string | undefined {
  if (typeof fields !== 'object' || fields === null) return undefined;
  if (isLast(fields as Members)) return last.json;
  const next = { given: {} as Members, count: 0, json: '' };
  for (const name in fields) {
    const value = (fields as Members)[name];
    if (typeof value === 'object' || typeof value === 'function' || NOT_FIELDS.has(name))
      return undefined;
    const json = JSON.stringify(exact(name, value)) as string | undefined;
    if (json !== undefined) next.json += `,${JSON.stringify(name)}:${json}`;
    next.given[name] = value;
    next.count++;
  }
  return (last = next).json;
}

/** Calls mostly repeat the fields of the one before. */
function isLast(fields: Members): boolean {
  let count = 0;
  for (const name in fields) {
    if (fields[name] === undefined || fields[name] !== last.given[name]) return false;
    count++;
  }
  return count === last.count;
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
