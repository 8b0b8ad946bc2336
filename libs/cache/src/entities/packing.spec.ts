import { Decimal } from 'decimal.js';
import * as fc from 'fast-check';
import { pack, unpack } from './packing.js';

const copy = (value) =>
  unpack(
    pack(value, (prototype) => prototype),
    new Map(),
  );

describe('packing', () => {
  it("gives any data back as it was, through Redis's format too", () => {
    const options = { withBigInt: true, withDate: true, withMap: true, withSet: true };
    const property = fc.property(fc.anything(options), (value) => {
      const stored = JSON.parse(JSON.stringify(pack(value, () => 'none')));
      // Printed, because two invalid dates are never equal.
      expect(fc.stringify(unpack(stored, new Map()))).toBe(fc.stringify(value));
    });
    fc.assert(property, { seed: 3, numRuns: 500 });
  });

  it('keeps cycles, shared parts, classes and bytes', () => {
    class Parent {
      children = [];
    }
    const parent = new Parent();
    const child = { parent, photo: Buffer.from('ab') };
    parent.children.push(child, child);
    const made = copy(parent) as Parent;
    expect(made).toBeInstanceOf(Parent);
    expect(made.children[0].parent).toBe(made);
    expect(made.children[1]).toBe(made.children[0]);
    made.children[0].photo.fill(0);
    expect(child.photo.toString()).toBe('ab');
  });

  it('keeps a field named __proto__ as a field', () => {
    const made = copy(JSON.parse('{"__proto__":{"admin":true}}'));
    expect([made['admin'], Object.keys(made)]).toEqual([undefined, ['__proto__']]);
  });

  it('gives a Decimal that still calculates, at its own precision', () => {
    const Rough = Decimal.clone({ precision: 2 });
    const copies = copy([new Decimal(1), new Rough(1)]) as Decimal[];
    expect(copies.map((one) => one.div(3).sd())).toEqual([20, 2]);
  });

  it.each([() => 1, Symbol(), /a/, new Error(), new WeakMap()])('refuses %p', (value) => {
    expect(() => copy({ value })).toThrow('cannot be copied');
  });
});
