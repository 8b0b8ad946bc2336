import { Stream } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';

// Which objects a copy can stand for.

export const uncacheable = (what: string) =>
  new TypeError(`its value holds ${what}, which cannot be copied`);

/** By name, since a test runner has built-ins of its own. A subclass gives none. */
export function builtInOf(prototype: object): string | undefined {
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
export function checkCopyable(value: object, prototype: object): void {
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

export function fieldsOf(value: object): [string, unknown][] {
  const fields = Object.entries(value);
  const keys = Reflect.ownKeys(value);
  // TypeORM puts the getter of a lazy relation on the class and on each instance.
  const isHidden = (key: string | symbol) =>
    typeof key === 'symbol' ||
    !(
      Object.prototype.propertyIsEnumerable.call(value, key) ||
      key in (Object(Object.getPrototypeOf(value)) as object)
    );
  if (keys.length > fields.length && keys.some(isHidden)) throw uncacheable('a hidden field');
  return fields.filter(([name, field]) => name !== 'constructor' || typeof field !== 'function');
}

const constructed = new WeakMap<object, object>();

export function withConstructor(prototype: object, constructor: object): object {
  if (typeof constructor !== 'function') return prototype;
  const made =
    constructed.get(constructor) ??
    Object.defineProperty(Object.create(prototype) as object, 'constructor', {
      value: constructor,
    });
  constructed.set(constructor, made);
  return made;
}
