import * as fc from 'fast-check';
import { envFile } from './environment.js';

const keysIn = (line: string) => envFile(`# A comment\r\n${line}\r\nother junk $x#\n`)('API_KEYS');

describe('.env', () => {
  it.each([
    ['API_KEYS=admin:a', 'admin:a'],
    ['  export API_KEYS = admin:a  # was $OLD#1', 'admin:a'],
    ['API_KEYS="admin:a#b"', 'admin:a#b'],
    ["API_KEYS='admin:a$b#c' # why", 'admin:a$b#c'],
    ['API_KEYS= # none yet', ''],
    ['#API_KEYS=admin:a', undefined],
    ['API_KEYS_OLD=admin:a#b', undefined],
  ])('reads %s', (line, value) => {
    expect(keysIn(line)).toBe(value);
  });

  it.each([
    'API_KEYS=admin:a#hunter2',
    'API_KEYS=admin:${hunter2}',
    'API_KEYS="admin:$hunter2"',
    'API_KEYS admin:hunter2',
    'API_KEYS＝admin:hunter2',
    'api_keys=admin:hunter2',
    'set API_KEYS=admin:hunter2',
    '$env:API_KEYS="admin:hunter2"',
  ])('refuses %s by its line, and keeps the secret', (line) => {
    expect(() => keysIn(line)).toThrow(/^API_KEYS on line 2 of \.env (?!.*hunter2)/);
  });

  it('gives a secret whole or not at all', () => {
    const secrets = fc.string({ unit: fc.constantFrom(...'ab#$=:\\\'"`{'), maxLength: 6 });
    fc.assert(
      fc.property(secrets, (secret) => {
        let value;
        try {
          value = keysIn(`API_KEYS=admin:${secret}`);
        } catch (error) {
          expect(String(error)).toContain('line 2');
          return;
        }
        expect(value).toBe(`admin:${secret}`);
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});
