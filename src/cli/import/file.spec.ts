import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { scratchDirectory } from '../../../test/support/index.js';
import { fileRows } from './file.js';
import { digitsIn } from './numbers.js';
import { rowOf } from './row.js';

async function read(content: string | Buffer) {
  const file = join(scratchDirectory(), 'rows');
  writeFileSync(file, content);
  const rows = [];
  for (const found of (await Array.fromAsync(fileRows(file))).flat()) {
    try {
      const { info_key, info_num, name } = rowOf(found.read(), '');
      rows.push(`${info_key} ${info_num} ${name}`);
    } catch (error) {
      throw new Error(`${found.place}: ${error.message}`, { cause: error });
    }
  }
  return rows;
}

it.each([
  'info_key,info_num,name\na,1234567,é\nb,-2,\n',
  '\ufeffinfo_key;info_num;name\r\na;1.234.567;é\r\n;;\r\nb;−2;',
  'sep=,\rInfo Key,INFO_NUM,Name,\ra,"1,234,567.00",é,\r\rb, -2 ,,\r',
  "Counters, as of Monday\n\nname\tid\tinfo_num\tinfo_key\né\t1\t1 234 567\ta\n\t2\t'-2\tb\n",
  '{"info_key":"a","info_num":"1234567","name":"é"}\r\n\r\n{"id":2,"info_key":"b","info_num":-2,"name":""}',
])('reads %j like a clean file', async (content) => {
  expect(await read(content)).toEqual(['a 1234567 é', 'b -2 ']);
});

const HEADER = 'info_key,info_num,expires_at\n';

it.each([
  [
    `${HEADER}a,1,\nb,9.22E+18,\n`,
    /^line 3: info_num is "9.22E\+18", which a spreadsheet has rounded/,
  ],
  [`${HEADER}a,"1,234",\n`, /may be a fraction/],
  ['Title\ninfo_key,name,info_num\n\na,"x\r\ny",1\nb,,1.5', /^line 6: .* not a whole number/],
  [`${HEADER}a,,\n`, /info_num is required/],
  [`${HEADER}a,9223372036854775808,\n`, /must be a whole number from/],
  [`${HEADER}a,1,2027-01-31 08:00\n`, /with its offset/],
  [`${HEADER}a,1,,x\n`, /has no column/],
  [`${HEADER}a,12`, /has 2 cells/],
  [`${HEADER}a,1,\n"`, /cut short/],
  ['{"info_key":"a","info_num":1}\n{', /^line 2: .* cut short/],
  ['{"info_key":"a","info_num":1e18}', /in plain digits/],
  ['a,1\n', /needs a header/],
  [' \n', /is empty/],
  ['info_key,info_num,expires\n', /"expires" is not known/],
  ['[{"info_key":"a"}]', /JSON array/],
  [Buffer.from('info_key,info_num\né,1\n', 'latin1'), /UTF-8/],
])('refuses %j', async (content, message) => {
  await expect(read(content)).rejects.toThrow(message);
});

it('reads a number as any country writes it, or says that it cannot tell', () => {
  const locale = fc.constantFrom('en', 'de', 'fr', 'de-CH', 'en-IN', 'sv');
  const number = fc.oneof(fc.bigInt(-99_999n, 99_999n), fc.bigInt(-(2n ** 63n), 2n ** 63n));
  const property = fc.property(number, locale, fc.constantFrom(0, 2), (value, where, digits) => {
    const text = value.toLocaleString(where, { minimumFractionDigits: digits });
    if (/^-?\d+[.,]\d{3}$/.test(text)) expect(() => digitsIn(text)).toThrow(/fraction/);
    else expect(BigInt(digitsIn(text))).toBe(value);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
