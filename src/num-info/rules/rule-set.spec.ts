import * as fc from 'fast-check';
import { RuleSet } from './rule-set.js';

const FIELDS = {
  min: fc.bigInt(),
  max: fc.bigInt(),
  ttl_ms: fc.integer({ min: 1 }),
  history_days: fc.integer({ min: 1 }),
};
const texts = (maxLength) =>
  fc.string({ unit: fc.constantFrom('a', ':', '😀'), minLength: 1, maxLength });
const ruleLists = fc.uniqueArray(
  fc.record({ prefix: texts(3), ...FIELDS }, { requiredKeys: ['prefix'] }),
  { selector: ({ prefix }) => prefix, maxLength: 20, size: 'max' },
);

describe('RuleSet', () => {
  it('takes each field from the longest prefix that sets it', () => {
    fc.assert(
      fc.property(ruleLists, texts(4), (rules, key) => {
        const deciding = (field) =>
          rules
            .filter((rule) => key.startsWith(rule.prefix) && field in rule)
            .sort((a, b) => b.prefix.length - a.prefix.length)[0];
        const set = new RuleSet(1, rules);
        for (const field of Object.keys(FIELDS)) {
          expect(set.for(key)[field]).toBe(deciding(field)?.[field]);
        }
        expect(set.historyPrefixOf(key)).toBe(deciding('history_days')?.prefix ?? '');
      }),
      { seed: 16, numRuns: 300 },
    );
  });
});
