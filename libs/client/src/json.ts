import { invalid } from './error.js';

/** The members that are `bigint`s in answers. The generated types follow this list. */
export const BIGINT_FIELDS: ReadonlySet<string> = new Set([
  ...['info_num', 'current', 'sum', 'by', 'added', 'removed', 'min', 'max', 'value'],
]);

/** Turns the strings of `?int64=string` into bigints, in place. A reviver is many times slower. */
export function withBigints<Value>(value: Value): Value {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    for (const item of value) withBigints(item);
    return value;
  }
  const members = value as Record<string, unknown>;
  for (const name in members) {
    const member = members[name];
    if (typeof member === 'object') withBigints(member);
    else if (typeof member === 'string' && BIGINT_FIELDS.has(name)) members[name] = BigInt(member);
  }
  return value;
}

/** The service takes a decimal string for any integer. */
export function exact(name: string, value: unknown): unknown {
  if (typeof value === 'bigint') {
    return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  }
  // Such a number has been rounded already, and the service would take its digits as exact.
  if (Number.isInteger(value) && !Number.isSafeInteger(value)) {
    throw invalid(name, 'must be a bigint or a string past 2^53');
  }
  return value;
}

export function toJson(value: unknown): string {
  try {
    return JSON.stringify(value, exact);
  } catch (error) {
    if (!(error instanceof TypeError || error instanceof RangeError)) throw error;
    throw invalid('body', `cannot be written as JSON: ${error.message}`);
  }
}
