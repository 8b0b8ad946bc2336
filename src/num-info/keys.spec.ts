import * as fc from 'fast-check';
import { filterTag, prefixesOf, prefixTag, successorOf } from './keys.js';
import { decodeCursor, encodeCursor } from './read/cursor.js';

const seeded = { seed: 1, numRuns: 500 };
const edges = fc.constantFrom('a', 'b', ':', '\ud7ff', '\ue000', '\uffff', '😀', '\u{10ffff}');
const texts = (maxLength) => fc.string({ unit: edges, maxLength });
const below = (left, right) => Buffer.compare(Buffer.from(left), Buffer.from(right)) < 0;

describe('prefixes', () => {
  it('are ranges of the byte order', () => {
    fc.assert(
      fc.property(texts(2), texts(3), (prefix, key) => {
        const end = successorOf(prefix);
        const inRange = !below(key, prefix) && (end === undefined || below(key, end));
        expect(inRange).toBe(key.startsWith(prefix));
        expect((end ?? '').isWellFormed()).toBe(true);
      }),
      seeded,
    );
  });

  it('depend on a tag that every write under them names', () => {
    const segments = fc.string({ unit: fc.constantFrom('a', ':') });
    fc.assert(
      fc.property(segments, segments, (filter, rest) => {
        expect(prefixesOf(filter + rest).map(prefixTag)).toContain(filterTag(filter));
      }),
      seeded,
    );
  });
});

describe('cursors', () => {
  const listing = { prefix: 'a', sort: '-info_num' };

  it('return their position, to their own listing alone', () => {
    const positions = fc.record({
      id: fc.maxSafeNat(),
      info_key: fc.string({ unit: edges, minLength: 1, maxLength: 255, size: 'max' }),
      info_num: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
    });
    fc.assert(
      fc.property(positions, (position) => {
        const cursor = encodeCursor(listing, position);
        expect(decodeCursor(listing, cursor)).toEqual({ ...position });
        expect(() => decodeCursor({ ...listing, sort: 'id' }, cursor)).toThrow(/^cursor must/);
        expect(() => decodeCursor(listing, cursor.slice(0, -2))).toThrow(/^cursor must/);
      }),
      { seed: 1 },
    );
  });
});
