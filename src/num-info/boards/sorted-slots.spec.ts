import * as fc from 'fast-check';
import { SortedSlots } from './sorted-slots.js';

const below = (slot) => ({ hint: slot >> 4, isBefore: (other) => other < slot });

/** Runs of neighbours, so that chunks fill, split, empty and merge. */
const runs = fc.array(
  fc.record({
    adds: fc.boolean(),
    start: fc.nat(6000),
    count: fc.nat(3000),
    step: fc.integer({ min: 1, max: 3 }),
  }),
  { minLength: 4, maxLength: 12 },
);

describe('SortedSlots', () => {
  it('counts and slices as a sorted array does', () => {
    fc.assert(
      fc.property(runs, fc.nat(9000), (steps, probe) => {
        const [slots, model] = [new SortedSlots(), new Set<number>()];
        for (const { adds, start, count, step } of steps) {
          for (let slot = start; slot < start + count * step; slot += step) {
            if (adds && !model.has(slot)) slots.insert(slot, below(slot));
            if (adds) model.add(slot);
            else if (model.delete(slot)) slots.remove(below(slot));
            // It builds the tree of sizes, which later changes must then keep up.
            if (slot % 700 === 0) slots.countBefore(below(slot));
          }
          const sorted = [...model].sort((a, b) => a - b);
          expect(slots.slice(0, Infinity).join()).toBe(sorted.join());
          expect(slots.slice(probe, probe + 3)).toEqual(sorted.slice(probe, probe + 3));
          expect(slots.countBefore(below(probe))).toBe(
            sorted.filter((slot) => slot < probe).length,
          );
          expect(slots.at(below(probe))).toBe(sorted.find((slot) => slot >= probe));
        }
      }),
      { seed: 1, numRuns: 40 },
    );
  });
});
