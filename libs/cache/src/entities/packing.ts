import { builtInOf, checkCopyable, fieldsOf, uncacheable, withConstructor } from './copyable.js';

/** A value as JSON, with no cycle. Every object, and whatever JSON lacks, becomes a `Node`. */
export type Packed = string | number | boolean | null | Node;

/** Flat, since a hit pays for each array that it visits. Keys and their values alternate. */
type Node =
  | ['seen', number]
  | ['undefined']
  | ['date', number | null]
  | ['number' | 'bigint' | 'buffer' | 'bytes' | 'url', string]
  | ['array' | 'set' | 'map', ...Packed[]]
  | ['object', ClassRef | null, ...Packed[]];

/** A class by its name, or else its prototype, which means nothing to another instance. */
type ClassRef = string | object;

/** Takes a snapshot. `refOf` is asked about each instance of a class. */
export function pack(root: unknown, refOf: (prototype: object) => ClassRef): Packed {
  const seen = new Map<object, number>();
  const visit = (value: unknown): Packed => {
    if (typeof value === 'function' || typeof value === 'symbol')
      throw uncacheable(`a ${typeof value}`);
    if (value === undefined) return ['undefined'];
    if (typeof value === 'bigint') return ['bigint', String(value)];
    if (Object.is(value, -0)) return ['number', '-0'];
    if (typeof value === 'number' && !Number.isFinite(value)) return ['number', String(value)];
    if (typeof value !== 'object' || value === null) return value as Packed;
    const index = seen.get(value);
    if (index !== undefined) return ['seen', index];
    seen.set(value, seen.size);

    const prototype = Object.getPrototypeOf(value) as object | null;
    switch (prototype && builtInOf(prototype)) {
      case 'Array':
        return ['array', ...Array.from(value as unknown[], visit)];
      case 'Date':
        return ['date', Number.isNaN(Number(value)) ? null : Number(value)];
      case 'URL':
        return ['url', (value as URL).href];
      case 'Set':
        return ['set', ...Array.from(value as Set<unknown>, visit)];
      case 'Map':
        return ['map', ...[...(value as Map<unknown, unknown>)].flat().map(visit)];
      case 'Buffer':
        return ['buffer', (value as Buffer).toString('base64')];
      case 'Uint8Array':
        return ['bytes', Buffer.from(value as Uint8Array).toString('base64')];
    }
    const isPlain = !prototype || !Object.getPrototypeOf(prototype);
    if (!isPlain) checkCopyable(value, prototype);
    const fields = fieldsOf(value).flat().map(visit);
    if (isPlain) return ['object', null, ...fields];
    // decimal.js gives each number its constructor, which then belongs with the class.
    const type = Object.hasOwn(value, 'constructor')
      ? withConstructor(prototype, value.constructor)
      : prototype;
    return ['object', refOf(type), ...fields];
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
        return keep(new Date(node[1] ?? NaN));
      case 'url':
        return keep(new URL(node[1]));
      case 'buffer':
        return keep(Buffer.from(node[1], 'base64'));
      case 'bytes':
        return keep(new Uint8Array(Buffer.from(node[1], 'base64')));
      case 'array': {
        const array = keep<unknown[]>([]);
        for (let at = 1; at < node.length; at++) array.push(visit(node[at] as Packed));
        return array;
      }
      case 'set':
        return node.slice(1).reduce((set, item) => set.add(visit(item)), keep(new Set()));
      case 'map': {
        const map = keep(new Map());
        for (let at = 1; at < node.length;)
          map.set(visit(node[at++] as Packed), visit(node[at++] as Packed));
        return map;
      }
      case 'object': {
        const ref = node[1] ?? Object.prototype;
        const prototype = (typeof ref === 'string' ? prototypes.get(ref) : ref) as object;
        const object = keep(Object.create(prototype) as Record<string, unknown>);
        for (let at = 2; at < node.length; at += 2) {
          const [name, value] = [node[at] as string, visit(node[at + 1] as Packed)];
          // A setter, or "__proto__", would catch the field.
          if (name in prototype) Object.defineProperty(object, name, { ...FIELD, value });
          else object[name] = value;
        }
        return object;
      }
    }
  };
  return visit(root);
}

const FIELD = { enumerable: true, writable: true, configurable: true };
