import * as fc from 'fast-check';
import { History } from './history.js';
import {
  decodeContent,
  decodeTags,
  encodeContent,
  encodeTags,
  EVERYTHING,
  newToken,
  tag,
} from './tags.js';

const seeded = { seed: 1, numRuns: 30 };
const someTags = fc.uniqueArray(fc.integer({ min: 1, max: 6 }), { maxLength: 2 });
const logs = fc.array(fc.oneof({ weight: 9, arbitrary: someTags }, fc.constant([EVERYTHING])));

describe('History', () => {
  it('calls a stamp good exactly when no later entry names its tags', () => {
    fc.assert(
      fc.property(logs, someTags, (log, tags) => {
        const history = new History({ revision: 0, token: 100 });
        log.forEach((named, i) => history.apply({ revision: i + 1, token: 101 + i, tags: named }));
        for (let revision = 0; revision <= log.length; revision++) {
          const later = log.slice(revision).flat();
          const good = !later.some((named) => named === EVERYTHING || tags.includes(named));
          expect(history.isGood({ revision, token: 100 + revision }, tags)).toBe(good);
          expect(history.isGood({ revision, token: 7 }, tags)).toBe(false);
        }
      }),
      seeded,
    );
  });

  it('knows nothing before its start or past its end', () => {
    const history = new History({ revision: 2 ** 20, token: 5 });
    for (const revision of [0, 2 ** 20 - 1, 2 ** 20 + 1, 2 ** 21]) {
      expect(history.isGood({ revision, token: 5 }, [])).toBe(false);
      expect(history.isGood({ revision, token: 0 }, [])).toBe(false);
    }
  });
});

describe('tags', () => {
  it('survive the log', () => {
    fc.assert(
      fc.property(fc.array(fc.string()), (names) => {
        const tags = new Set(names.map(tag));
        expect(decodeTags(encodeTags(tags))).toEqual([...tags]);
      }),
      seeded,
    );
  });

  it('are all that 0.1.0 sees of an entry with data', () => {
    fc.assert(
      fc.property(fc.array(fc.string()), fc.base64String(), (names, data) => {
        const tags = new Set(names.map(tag));
        const stored = encodeContent(tags, data);
        expect(decodeContent(newToken(), stored)).toEqual({ tags: [...tags], data });
        expect(decodeTags(stored)).toEqual([...tags]);
      }),
      seeded,
    );
  });

  it('keep the form that stored logs and running peers use', () => {
    expect(encodeTags(new Set([tag('123456789')]))).toBe('Jjn0yw==');
  });
});
