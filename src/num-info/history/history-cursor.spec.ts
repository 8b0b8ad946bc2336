import * as fc from 'fast-check';
import { decodePlace, encodePlace } from './history-cursor.js';

const places = fc.record({ position: fc.maxSafeNat(), at: fc.maxSafeNat() });

describe('a history cursor', () => {
  it('gives its place back, to its own listing only', () => {
    fc.assert(
      fc.property(fc.string(), places, (key, place) => {
        const cursor = encodePlace({ key, sort: 'at' }, place);
        expect(decodePlace({ key, sort: 'at' }, cursor)).toEqual(place);
        expect(() => decodePlace({ key, sort: '-at' }, cursor)).toThrow(/next_cursor/);
        expect(() => decodePlace({ prefix: key, sort: 'at' }, cursor)).toThrow(/next_cursor/);
      }),
      { seed: 16 },
    );
  });

  it('is refused when it is cut short', () => {
    const listing = { key: 'a', sort: 'at' };
    fc.assert(
      fc.property(places, fc.nat(), (place, length) => {
        const cursor = encodePlace(listing, place);
        const part = cursor.slice(0, length % cursor.length);
        expect(() => decodePlace(listing, part)).toThrow(/next_cursor/);
      }),
      { seed: 16 },
    );
  });
});
