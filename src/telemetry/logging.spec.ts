import { jest } from '@jest/globals';
import { Logger } from '@nestjs/common';
import * as fc from 'fast-check';
import { PinoLogger, safeText } from './logger.js';
import { requestIdOf } from './report.js';

function capture(level = 'info') {
  const lines = [];
  Logger.overrideLogger(new PinoLogger(level, { write: (line) => lines.push(JSON.parse(line)) }));
  return lines;
}
const logger = new Logger('Test');

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

it("keeps Nest's narration for the debug level", () => {
  for (const [level, count] of [
    ['info', 0],
    ['debug', 1],
  ]) {
    const lines = capture(level);
    new Logger('RouterExplorer').log('Mapped {/v1, GET} route');
    expect(lines).toHaveLength(count);
  }
});

it('logs the causes and stack of an error, and none of its other fields', () => {
  const lines = capture();
  const driver = Object.assign(new Error("Duplicate entry 'hunter2' for key 'PRIMARY'"), {
    code: 'ER_DUP_ENTRY',
    sql: "INSERT INTO t VALUES ('hunter2')",
    command: { args: ['hunter2'] },
  });
  logger.error(new Error('It failed', { cause: driver }));
  logger.warn('Nested', { error: driver });
  expect(lines[0]).toMatchObject({
    level: 'error',
    context: 'Test',
    msg: 'It failed',
    causes: ['Error: It failed', 'ER_DUP_ENTRY: Duplicate entry [hidden]'],
    stack: expect.arrayContaining([expect.stringContaining('logging.spec.ts')]),
  });
  expect(JSON.stringify(lines)).not.toContain('hunter2');
});

it('ends a chain of causes that loops', () => {
  const lines = capture();
  const error = new Error('Again');
  error.cause = error;
  logger.error(error);
  expect(lines[0].causes).toHaveLength(5);
});

it('counts repeats, and lets other lines and later repeats through', () => {
  const lines = capture();
  for (let n = 0; n < 1000; n++) logger.warn('Down');
  logger.error('Something else');
  jest.advanceTimersByTime(10_000);
  logger.warn('Down');
  expect(lines.map(({ msg, left_out }) => left_out ?? msg)).toEqual([
    ...['Down', 'Down', 'Down', 'Something else'],
    997,
    'Down',
  ]);
});

it('bounds a flood whose lines all differ', () => {
  const lines = capture();
  for (let n = 0; n < 1000; n++) logger.error(`Failure ${n}`);
  jest.advanceTimersByTime(10_000);
  expect(lines).toHaveLength(54);
  expect(lines.at(-1).left_out).toBe(947);
});

it('leaves no control character in any text', () => {
  const unit = fc.oneof(
    fc.constantFrom(...'\n\r\x1b\x9b\u2028\u202e'),
    fc.string({ unit: 'binary' }),
  );
  fc.assert(
    fc.property(fc.string({ unit }), (text) => !/[\p{Cc}\u2028\u202e]/u.test(safeText(text))),
    { seed: 1 },
  );
  expect(safeText('café\n%s')).toBe('café\\u000a%s');
});

it('honours only a well-formed request id', () => {
  expect(requestIdOf('Root=1-67891233-abcdef')).toBe('Root=1-67891233-abcdef');
  for (const given of [undefined, '', 'a b', 'a\n', '"', 'x'.repeat(129)]) {
    expect(requestIdOf(given)).toMatch(/^[\da-f-]{36}$/);
  }
});
