import { types } from 'node:util';
import type { Response } from './adapter-internals.js';

/** The text that the adapter would send for the value, if that is sure to be the same each time. */
export function jsonTextOf(value: unknown, response: Response): string | undefined {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return undefined;
  try {
    const text = JSON.stringify(value, refuseCode);
    // Fastify may have a schema for the route, or a serializer of the application's.
    return (response.serialize?.(value) ?? text) === text ? text : undefined;
  } catch {
    return undefined;
  }
}

/** A `toJSON` may go by the caller or the time. */
function refuseCode(this: Record<string, unknown>, name: string, member: unknown): unknown {
  const original = this[name];
  if ('toJSON' in (Object(original) as object) && !types.isDate(original))
    throw new TypeError('It has code.');
  return member;
}
