import * as fc from 'fast-check';
import { digest, Problem } from '#cache';
import { matchesEtag } from './etags.js';
import { parseBody } from './server/body.js';

const QUICK = { seed: 1, numRuns: 300 };

describe('matchesEtag', () => {
  it('knows a tag however a proxy has rewritten it, and takes no other for it', () => {
    const weak = fc.constantFrom('', 'W/');
    const suffix = fc.constantFrom('', '-gzip', '-br', '-zstd', '--gzip', ';gzip', '+gzip');
    const property = fc.property(fc.string(), weak, suffix, (text, before, after) => {
      const header = `"other", ${before}"${digest(text)}${after}"`;
      expect(matchesEtag(header, `"${digest(text)}"`)).toBe(true);
      expect(matchesEtag(header, `"${digest(`${text}.`)}"`)).toBe(false);
    });
    fc.assert(property, QUICK);
  });
});

describe('parseBody', () => {
  it('agrees with JSON.parse on what is JSON', () => {
    const fields = fc.dictionary(fc.stringMatching(/^[a-z=-]+$/), fc.string());
    const property = fc.property(fields, (body) => {
      expect(parseBody(Buffer.from(JSON.stringify(body)))).toEqual(body);
    });
    fc.assert(property, QUICK);
  });

  it('never drops a field that is not sent as JSON', () => {
    const forms = (value: string) => [`by=${value}`, `--x\r\n\r\n${value}\r\n--x--\r\n`];
    const property = fc.property(fc.string(), (value) => {
      for (const form of forms(value)) expect(() => parseBody(Buffer.from(form))).toThrow(Problem);
    });
    fc.assert(property, QUICK);
  });
});
