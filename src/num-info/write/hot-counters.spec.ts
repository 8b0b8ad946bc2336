import * as fc from 'fast-check';
import { HotCounters, KEPT } from './hot-counters.js';

const wrote = (info_key: string) => ({ after: { info_key }, writes: 1 });

describe('HotCounters', () => {
  it('counts each write of a commit, but no row that it only locked, or deleted', () => {
    const hot = new HotCounters();
    const others = [
      { ...wrote('c'), writes: 0 },
      { after: null, writes: 1 },
    ];
    hot.count([{ ...wrote('a'), writes: 2 }, wrote('b'), ...others], 0);
    expect(hot.top('', 9, 0)).toEqual([
      { info_key: 'a', writes: 2 },
      { info_key: 'b', writes: 1 },
    ]);
    expect(hot.top('b', 9, 0)).toEqual([{ info_key: 'b', writes: 1 }]);
  });

  it('forgets after a minute', () => {
    const hot = new HotCounters();
    hot.count([wrote('a')], 0);
    hot.count([wrote('a')], 30_000);
    const writesAt = (ms) => hot.top('', 1, ms)[0]?.writes;
    expect([59_000, 60_000, 90_000].map(writesAt)).toEqual([2, 1, undefined]);
  });

  it('finds a hot key among any number of others, in bounded memory', () => {
    const property = (every: number, others: number) => {
      const hot = new HotCounters();
      const keys = Array.from({ length: 20_000 }, (_, n) => (n % every ? `k${n % others}` : 'hot'));
      hot.count(keys.map(wrote), 0);
      const shortfall = Math.ceil(keys.length / every) - hot.top('hot', 1, 0)[0].writes;
      expect(shortfall).toBeGreaterThanOrEqual(0);
      expect(shortfall).toBeLessThanOrEqual(keys.length / KEPT);
      expect(hot.top('', Infinity, 0).length).toBeLessThan(2 * KEPT);
    };
    const sizes = [fc.integer({ min: 2, max: 500 }), fc.integer({ min: 1, max: 20_000 })];
    fc.assert(fc.property(...sizes, property), { seed: 1, numRuns: 15 });
  });
});
