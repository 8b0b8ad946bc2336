import { IsOptional } from 'class-validator';
import * as fc from 'fast-check';
import { parseJson, toJson } from './json.js';
import { IsIdentifier, IsInt64, IsList } from './rules.js';
import { Field, validated } from './validation.js';

const seeded = { seed: 1 };
const anyInt64 = fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n);

class Sample {
  @Field('') @IsInt64() n = 0n;
  @Field('') @IsOptional() @IsList(2) @IsIdentifier({ each: true }) keys?: string[];
}

const read = (json) => validated(Sample, parseJson(json));

it("gives a module's large float as a number", () => {
  expect(parseJson('[6.02e23,1e18]')).toEqual([6.02e23, 1e18]);
});

it('parses as JSON.parse does, but refuses a name with two values', () => {
  const member = fc.tuple(
    fc.constantFrom('a', 'b', '":', '\\', '__proto__'),
    fc.constantFrom(1, 2, ':', '":'),
  );
  const property = fc.property(fc.array(member), fc.constantFrom('', ' \n'), (members, space) => {
    const written = members.map((pair) =>
      pair.map((each) => JSON.stringify(each)).join(`${space}:`),
    );
    const text = `[{${written.join()}}]`;
    const isClear = members.every(([name, value]) => new Map(members).get(name) === value);
    if (isClear) expect(JSON.stringify(parseJson(text))).toBe(JSON.stringify(JSON.parse(text)));
    else expect(() => parseJson(text)).toThrow(/Duplicate/);
  });
  fc.assert(property, seeded);
});

describe('64-bit input', () => {
  it('keeps every digit, bare or quoted', () => {
    fc.assert(
      fc.property(anyInt64, (n) => {
        expect(read(toJson({ n })).n).toBe(n);
        expect(read(`{"n":"${n}"}`).n).toBe(n);
      }),
      seeded,
    );
  });

  it('is written as JSON.stringify would, but for the numbers that it cannot', () => {
    const anything = fc.anything({ withDate: true, withNullPrototype: true, withMap: true });
    fc.assert(
      fc.property(anything, (value) => {
        expect(toJson(value)).toBe(JSON.stringify(value) ?? 'null');
      }),
      seeded,
    );
    const text = '{"a":[1.00000000000000000001,-9223372036854775808]}';
    expect(toJson(parseJson(text))).toBe(text);
  });

  it.each(['5.0', '0.5e1', '"+5"', '" 5 "', '"005"'])('reads %s as 5', (text) => {
    expect(read(`{"n":${text}}`).n).toBe(5n);
  });

  it.each([
    '9223372036854775808',
    '-9223372036854775809',
    '1.5',
    '1.00000000000000000001',
    '9007199254740993.0',
    '1e-400',
    '1e400',
    '"1,000"',
    '"0x10"',
    '""',
    'null',
    'true',
    '[1]',
  ])('refuses %s by name', (text) => {
    expect(() => read(`{"n":${text}}`)).toThrow(
      /^n must (be|not be null: leave it out, or give) a whole number/,
    );
  });

  it.each([
    ['{"__proto__":{"n":1}}', /^__proto__ is not known/],
    ['{"constructor":1}', /^constructor is not known/],
    ['{"keys":["a",".."]}', /^keys\[1\] must be/],
    ['{"keys":["\\ud800"]}', /^keys\[0\] must be/],
    ['{"keys":["a","b","c"]}', /^keys must be a list of 1 to 2/],
  ])('names the field at fault in %s', (json, message) => {
    expect(() => read(json)).toThrow(message);
  });
});
