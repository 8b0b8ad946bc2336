import * as fc from 'fast-check';
import { durationOf, formatChange, formatNumber, parseWhole, UNIT_MS } from './format.js';

describe('numbers in the console', () => {
  it('are read back exactly as they were shown', () => {
    const property = fc.property(fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }), (value) => {
      for (const text of [String(value), formatNumber(value), formatChange(value)]) {
        expect(parseWhole('It', text)).toBe(value);
      }
    });
    fc.assert(property, { seed: 1 });
  });

  it.each([' -1200 ', '−1,200', '-1\u202f200', '-1_200', '-１２００'])('take %j', (text) => {
    expect(parseWhole('It', text)).toBe(-1200n);
  });

  it.each(['', '1,5', '0,500', '1.200', '1e3', '0x10', '--1'])('refuse %j', (text) => {
    expect(() => parseWhole('It', text)).toThrow('It must be a whole number');
  });

  it('keep a duration exact in its unit', () => {
    const durations = fc.tuple(fc.integer({ min: 1 }), fc.constantFrom(1, 1000, 60_000));
    const property = fc.property(durations, ([count, size]) => {
      const { amount, unit } = durationOf(count * size);
      expect(BigInt(amount) * BigInt(UNIT_MS[unit])).toBe(BigInt(count * size));
    });
    fc.assert(property, { seed: 1 });
  });
});
