import { Stream } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';

/** A value as JSON, with no cycle. Every object, and whatever JSON lacks, becomes a `Node`. */
export type Packed = string | number | boolean | null | Node;

type Node =
  | ['seen', number]
  | ['undefined']
  | ['number' | 'bigint' | 'date' | 'buffer' | 'bytes' | 'url', string]
  | ['array' | 'set', Packed[]]
  | ['map', [Packed, Packed][]]
  | ['object', [string, Packed][], ClassRef?];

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
        return ['array', Array.from(value as unknown[], visit)];
      case 'Date':
        return ['date', String((value as Date).getTime())];
      case 'URL':
        return ['url', (value as URL).href];
      case 'Set':
        return ['set', [...(value as Set<unknown>)].map(visit)];
      case 'Map':
        return ['map', [...(value as Map<unknown, unknown>)].map(([k, v]) => [visit(k), visit(v)])];
      case 'Buffer':
        return ['buffer', (value as Buffer).toString('base64')];
      case 'Uint8Array':
        return ['bytes', Buffer.from(value as Uint8Array).toString('base64')];
    }
    const isPlain = !prototype || !Object.getPrototypeOf(prototype);
    if (!isPlain) checkCopyable(value, prototype);
    const fields = fieldsOf(value).map(([k, v]): [string, Packed] => [k, visit(v)]);
    if (isPlain) return ['object', fields];
    // decimal.js gives each number its constructor, which then belongs with the class.
    const { constructor } = value;
    return [
      'object',
      fields,
      refOf(
        Object.hasOwn(value, 'constructor') ? withConstructor(prototype, constructor) : prototype,
      ),
    ];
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
      case 'url':
        return keep(new URL(node[1]));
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
        const prototype = (typeof ref === 'string' ? prototypes.get(ref) : ref) as object;
        const object = keep(Object.create(prototype) as Record<string, unknown>);
        for (const [name, field] of fields) {
          // A setter, or "__proto__", would catch the field.
          if (name in prototype)
            Object.defineProperty(object, name, { ...FIELD, value: visit(field) });
          else object[name] = visit(field);
        }
        return object;
      }
    }
  };
  return visit(root);
}

const FIELD = { enumerable: true, writable: true, configurable: true };

const uncacheable = (what: string) =>
  new TypeError(`its value holds ${what}, which cannot be copied`);

/** By name, since a test runner has built-ins of its own. A subclass gives none. */
function builtInOf(prototype: object): string | undefined {
  const { constructor } = prototype as { constructor?: Type };
  return constructor && (constructor === Buffer || constructor === URL || isNative(constructor))
    ? constructor.name
    : undefined;
}

type Type = object & { name: string };

const sourceOf = (type: object) => Function.prototype.toString.call(type);
const isNative = (type: object) => sourceOf(type).endsWith('[native code] }');

/** Private fields, as written and as compilers rewrite them. */
const PRIVATE = /\.#\w|classPrivate|class_private|__private/;
const copyable = new WeakSet<object>();

/** Built-ins, streams and private fields keep their state where a copy cannot reach it. */
function checkCopyable(value: object, prototype: object): void {
  if (copyable.has(prototype)) return;
  const { name } = value.constructor;
  for (
    let link = prototype;
    Object.getPrototypeOf(link);
    link = Object.getPrototypeOf(link) as object
  ) {
    const { constructor } = link;
    const hides =
      Object.hasOwn(link, 'constructor') &&
      (isNative(constructor) || PRIVATE.test(sourceOf(constructor)));
    if (hides || value instanceof Stream) throw uncacheable(`an instance of ${name}`);
  }
  // A class may also keep its state in a WeakMap.
  const { toJSON } = value as { toJSON?: () => unknown };
  const twin = Object.create(prototype, Object.getOwnPropertyDescriptors(value)) as object;
  if (toJSON && !isDeepStrictEqual(toJSON.call(twin), toJSON.call(value))) {
    throw uncacheable(`an instance of ${name}`);
  }
  copyable.add(prototype);
}

function fieldsOf(value: object): [string, unknown][] {
  const fields = Object.entries(value);
  const keys = Reflect.ownKeys(value);
  // TypeORM puts the getter of a lazy relation on the class and on each instance.
  const isHidden = (key: string | symbol) =>
    typeof key === 'symbol' ||
    !(
      Object.prototype.propertyIsEnumerable.call(value, key) ||
      key in Object(Object.getPrototypeOf(value))
    );
  if (keys.length > fields.length && keys.some(isHidden)) throw uncacheable('a hidden field');
  return fields.filter(([name, field]) => name !== 'constructor' || typeof field !== 'function');
}

const constructed = new WeakMap<object, object>();

function withConstructor(prototype: object, constructor: object): object {
  if (typeof constructor !== 'function') return prototype;
  const made =
    constructed.get(constructor) ??
    Object.defineProperty(Object.create(prototype) as object, 'constructor', {
      value: constructor,
    });
  constructed.set(constructor, made);
  return made;
}
