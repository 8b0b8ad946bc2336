import type { LoggerService } from '@nestjs/common';
import { pino, type DestinationStream, type Level, type LevelWithSilent, type Logger } from 'pino';
import { build as pretty } from 'pino-pretty';
import { messageOf } from '#cache';

const MAX_TEXT_LENGTH = 2000;
const MAX_CAUSES = 5;

/** Where MySQL and Redis quote a statement's values in their own messages. */
const QUOTED_VALUES = /(Duplicate entry|to use near|value:|with args beginning with:) ['`].*/s;
const CONTROLS = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** One line of bounded length, which cannot drive a terminal or pass for another line. */
export function safeText(text: string): string {
  return text
    .slice(0, MAX_TEXT_LENGTH)
    .replace(QUOTED_VALUES, '$1 [hidden]')
    .replace(CONTROLS, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** The error and its causes. Drivers hang SQL, parameters and passwords on the other fields. */
export function safeCauses(error: unknown): string[] {
  const causes = [];
  for (let each = error; each !== undefined && causes.length < MAX_CAUSES;) {
    const { name, code, cause } = Object(each) as Record<string, unknown>;
    const label = [code, name].find((part) => typeof part === 'string') ?? 'Thrown';
    causes.push(safeText(`${label}: ${messageOf(each)}`));
    each = cause;
  }
  return causes;
}

export function framesOf({ stack = '', message }: Error): string[] {
  const lines = stack.replace(message, '').split('\n');
  return lines.filter((line) => /^\s+at /.test(line)).map((line) => safeText(line.trim()));
}

const WINDOW_MS = 10_000;
const LINES_PER_KIND = 3;
const MAX_KINDS = 50;

/** Lets a few lines of each kind through per window, and then tells how many it held back. */
export class Repeats {
  private readonly seen = new Map<string, number>();

  constructor(private readonly report: (kind: string, leftOut: number) => void) {}

  allow(kind: string): boolean {
    if (this.seen.size === 0) setTimeout(() => this.flush(), WINDOW_MS).unref();
    const key = this.seen.size < MAX_KINDS || this.seen.has(kind) ? kind : 'various others';
    const count = (this.seen.get(key) ?? 0) + 1;
    this.seen.set(key, count);
    return count <= LINES_PER_KIND;
  }

  private flush(): void {
    for (const [kind, count] of this.seen) {
      if (count > LINES_PER_KIND) this.report(kind, count - LINES_PER_KIND);
    }
    this.seen.clear();
  }
}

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
  typeof value === 'object' && value !== null && !Error.isError(value);

function fieldsOf(detail: unknown, level: Level): object {
  if (Error.isError(detail)) {
    return { causes: safeCauses(detail), stack: level === 'warn' ? undefined : framesOf(detail) };
  }
  if (typeof detail === 'string') return { detail: safeText(detail) };
  if (!isFields(detail)) return { detail };
  const safe = (value: unknown) => {
    if (Error.isError(value)) return safeCauses(value);
    return typeof value === 'string' ? safeText(value) : value;
  };
  return Object.fromEntries(Object.entries(detail).map(([name, value]) => [name, safe(value)]));
}
