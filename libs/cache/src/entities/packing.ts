import { Stream } from 'node:stream';
import { types } from 'node:util';

/** A value as JSON, with no cycle. Every object, and whatever JSON lacks, becomes a `Node`. */
export type Packed = string | number | boolean | null | Node;

type Node =
  | ['seen', number]
  | ['undefined']
  | ['number' | 'bigint' | 'date' | 'buffer' | 'bytes', string]
  | ['array' | 'set', Packed[]]
  | ['map', [Packed, Packed][]]
  | ['object', [string, Packed][], ClassRef?];

/** A class by its name, or else its prototype, which means nothing to another instance. */
type ClassRef = string | object;

/** Takes a snapshot. `refOf` is asked about each instance of a class. */
export function pack(root: unknown, refOf: (prototype: object) => ClassRef): Packed {
  const seen = new Map<object, number>();
  const visit = (value: unknown): Packed => {
    if (typeof value === 'function' || typeof value === 'symbol') throw uncacheable(typeof value);
    if (value === undefined) return ['undefined'];
    if (typeof value === 'bigint') return ['bigint', String(value)];
    if (Object.is(value, -0)) return ['number', '-0'];
    if (typeof value === 'number' && !Number.isFinite(value)) return ['number', String(value)];
    if (typeof value !== 'object' || value === null) return value as Packed;
    const index = seen.get(value);
    if (index !== undefined) return ['seen', index];
    seen.set(value, seen.size);

    if (Array.isArray(value)) return ['array', Array.from(value, visit)];
    if (types.isDate(value)) return ['date', String(value.getTime())];
    if (types.isSet(value)) return ['set', [...value].map(visit)];
    if (types.isMap(value)) return ['map', [...value].map(([k, v]) => [visit(k), visit(v)])];
    if (types.isUint8Array(value)) {
      return [Buffer.isBuffer(value) ? 'buffer' : 'bytes', Buffer.from(value).toString('base64')];
    }
    // Promises, streams and the like keep their state where a copy cannot reach it.
    const type =
      value instanceof Stream ? 'stream' : Object.prototype.toString.call(value).slice(8, -1);
    if (type !== 'Object') throw uncacheable(type);
    const fields = Object.entries(value).map(([k, v]): [string, Packed] => [k, visit(v)]);
    const prototype = Object.getPrototypeOf(value) as object | null;
    const isPlain = !prototype || !Object.getPrototypeOf(prototype);
    return isPlain ? ['object', fields] : ['object', fields, refOf(prototype)];
  };
  return visit(root);
}

/** Makes a new copy of the value, classes included. */
export function unpack(root: Packed, prototypes: ReadonlyMap<string, object>): unknown {
  const seen: unknown[] = [];
  const keep = <Made>(made: Made) => (seen[seen.length] = made);
  const visit = (node: Packed): unknown => {
    if (!Array.isArray(node)) return node;
    switch (node[0]) {
      case 'seen':
        return seen[node[1]];
      case 'undefined':
        return undefined;
      case 'number':
        return Number(node[1]);
      case 'bigint':
        return BigInt(node[1]);
      case 'date':
        return keep(new Date(Number(node[1])));
      case 'buffer':
        return keep(Buffer.from(node[1], 'base64'));
      case 'bytes':
        return keep(new Uint8Array(Buffer.from(node[1], 'base64')));
      case 'array':
        return node[1].reduce((all, item) => (all.push(visit(item)), all), keep<unknown[]>([]));
      case 'set':
        return node[1].reduce((all, item) => all.add(visit(item)), keep(new Set()));
      case 'map':
        return node[1].reduce((all, [k, v]) => all.set(visit(k), visit(v)), keep(new Map()));
      case 'object': {
        const [, fields, ref = Object.prototype] = node;
        // With no prototype yet, neither a setter nor "__proto__" can catch a field.
        const object = keep(Object.create(null) as Record<string, unknown>);
        for (const [name, field] of fields) object[name] = visit(field);
        const prototype = typeof ref === 'string' ? prototypes.get(ref) : ref;
        return Object.setPrototypeOf(object, prototype as object);
      }
    }
  };
  return visit(root);
}

const uncacheable = (type: string) =>
  new TypeError(`A cached value cannot hold a ${type}. Return data, or do not cache this.`);
