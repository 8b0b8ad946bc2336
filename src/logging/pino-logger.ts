import { isNativeError } from 'node:util/types';
import type { LoggerService } from '@nestjs/common';
import { pino, type DestinationStream, type Level, type LevelWithSilent, type Logger } from 'pino';
import { build as pretty } from 'pino-pretty';
import { messageOf } from '../common/index.js';
import { Repeats } from './repeats.js';
import { framesOf, safeCauses, safeText } from './safe-text.js';

/** Nest narrates its start under these names. A start that fails also throws to its caller. */
const NEST_CHATTER =
  /^(Nest(Factory|Application|Microservice)|InstanceLoader|RoutesResolver|RouterExplorer|ExceptionHandler)$/;

const standardOutput = (): DestinationStream =>
  process.stdout.isTTY
    ? pretty({ sync: true, singleLine: true, ignore: 'pid,hostname,context' })
    : pino.destination({ sync: true });

/**
 * Nest's logger, writing JSON lines, or plain ones on a terminal. After the message, a call may
 * pass an error and an object of fields, in any order.
 */
export class PinoLogger implements LoggerService {
  private readonly pino: Logger;
  private readonly repeats = new Repeats((kind, leftOut) => {
    const level = this.pino.isLevelEnabled('warn') ? 'warn' : 'error';
    this.pino[level]({ context: 'Log', left_out: leftOut }, `Repeated: ${safeText(kind)}`);
  });

  constructor(level: LevelWithSilent, destination = standardOutput()) {
    const formatters = { level: (label: string) => ({ level: label }) };
    this.pino = pino({ level, formatters, timestamp: pino.stdTimeFunctions.isoTime }, destination);
  }

  verbose = this.writer('debug');
  debug = this.writer('debug');
  log = this.writer('info');
  warn = this.writer('warn');
  error = this.writer('error');
  fatal = this.writer('fatal');

  private writer(asked: Level) {
    return (message: unknown, ...rest: unknown[]): void => {
      // Nest's Logger appends its name.
      const context = typeof rest.at(-1) === 'string' ? (rest.pop() as string) : undefined;
      const level = NEST_CHATTER.test(context ?? '') ? 'debug' : asked;
      if (!this.pino.isLevelEnabled(level)) return;
      const text = isFields(message) ? '' : messageOf(message);
      if ((level === 'warn' || level === 'error') && !this.repeats.allow(text)) return;
      const details = typeof message === 'string' ? rest : [message, ...rest];
      const fields = details.reduce<object>(
        (all, detail) => ({ ...all, ...fieldsOf(detail, level) }),
        { context },
      );
      this.pino[level](fields, safeText(text));
    };
  }
}

const isFields = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !isNativeError(value);

function fieldsOf(detail: unknown, level: Level): object {
  if (isNativeError(detail)) {
    return { causes: safeCauses(detail), stack: level === 'warn' ? undefined : framesOf(detail) };
  }
  if (typeof detail === 'string') return { detail: safeText(detail) };
  if (!isFields(detail)) return { detail };
  const safe = (value: unknown) => {
    if (isNativeError(value)) return safeCauses(value);
    return typeof value === 'string' ? safeText(value) : value;
  };
  return Object.fromEntries(Object.entries(detail).map(([name, value]) => [name, safe(value)]));
}
