import * as fc from 'fast-check';
import { protect, unprotect } from './spreadsheet-text.js';

it.each([
  '=1+1',
  '+x',
  '-x',
  '@x',
  '\tx',
  '007',
  '1e5',
  '12:30 pm',
  '2027-01',
  'SEPT2',
  'true',
  "'007",
])('keeps %j from being converted', (text) => expect(protect(text)).toBe(`'${text}`));

it.each(['post:7:likes', '7:likes', "'tis", 'May', 'e', ''])('leaves %j alone', (text) => {
  expect(protect(text)).toBe(text);
});

it('gives every text back', () => {
  const text = fc.string({ unit: fc.constantFrom(..."''=1 ae-:", 'may', 'true') });
  fc.assert(
    fc.property(text, (each) => unprotect(protect(each)) === each),
    { seed: 1, numRuns: 2000 },
  );
});
