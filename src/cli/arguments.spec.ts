import * as fc from 'fast-check';
import { parseArguments, UsageError } from './arguments.js';

describe('parseArguments', () => {
  it.each([
    ['', { command: 'serve' }],
    ['-h', { command: 'help' }],
    ['copy --help', { command: 'help' }],
    ['--version', { command: 'version' }],
    ['migrate', { command: 'migrate', check: false }],
    ['--check migrate', { command: 'migrate', check: true }],
    ['copy --to=b --from a', { command: 'copy', from: 'a', to: 'b' }],
  ])('reads "%s"', (line, invocation) => {
    expect(parseArguments(line.split(' ').filter(Boolean))).toEqual(invocation);
  });

  it.each([
    ['migrat', 'unknown command "migrat"'],
    ['--port 80', 'unknown option "--port"'],
    ['--check', 'serve has no option "--check"'],
    ['migrate --chek', 'unknown option "--chek"'],
    ['migrate check', 'unexpected argument "check"'],
    ['migrate --check=false', '--check takes no value'],
    ['copy --from a --to b --check', 'copy has no option "--check"'],
    ['copy --from a', 'copy needs --to URL'],
    ['copy --from --to b', '--from needs a URL'],
    ['copy --from a --to', '--to needs a URL'],
    ['import', 'import needs a file, - or a Redis URL'],
    ['import a b', 'unexpected argument "b"'],
    ['import a --match b', '--match is for Redis'],
    ['import a --on-conflict merge', '--on-conflict needs one of fail, skip, set, add'],
    ['export --output', '--output needs a file'],
    ['copy --from a --to b --to c', '--to is given twice'],
  ])('refuses "%s"', (line, message) => {
    expect(() => parseArguments(line.split(' '))).toThrow(new UsageError(message));
  });

  it('never repeats a password', () => {
    const url = 'mysql://user:hunter2@host/db';
    const words = [
      'copy',
      'migrate',
      'import',
      '--from',
      '--to',
      '--',
      url,
      `--form=${url}`,
      `--to${url}`,
    ];
    const property = fc.property(fc.array(fc.constantFrom(...words), { maxLength: 6 }), (args) => {
      try {
        parseArguments(args);
      } catch (error) {
        expect(error).toBeInstanceOf(UsageError);
        expect(String(error)).not.toContain('hunter2');
      }
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});
