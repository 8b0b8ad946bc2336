import { randomInt, randomUUID } from 'node:crypto';
import { STATUS_CODES } from 'node:http';
import { HttpException, Logger } from '@nestjs/common';
import { counts, LaneFull, messageOf, Problem, PROBLEM_STATUS, shedCounter } from '#cache';

const logger = new Logger('Http');

const problems = counts<Record<string, number>>(
  ['numinfo_problems_total', 'code'],
  'Error responses, by code.',
  Object.fromEntries(Object.keys(PROBLEM_STATUS).map((code) => [code, 0])),
);

/** Each counts a refusal for want of that. */
export const shed = {
  cpu: shedCounter('cpu'),
  connections: shedCounter('connections'),
  buffers: shedCounter('buffers'),
  watches: shedCounter('watches'),
};

const CODES: Record<number, string> = {
  400: 'invalid_request',
  413: 'body_too_large',
  431: 'headers_too_large',
};

const INTERNAL = new Problem('internal', 'The service failed; its log has the cause.');

type Described = Pick<Problem, 'status' | 'message' | 'facts'> & { code: string };

function describe(error: unknown): Described {
  if (error instanceof Problem) return error;

  const status = statusOf(error);
  if (status === undefined) return INTERNAL;
  const code =
    CODES[status] ?? (STATUS_CODES[status] ?? 'error').toLowerCase().replace(/\W+/g, '_');
  return { status, code, message: detailOf(error, status), facts: {} };
}

function statusOf(error: unknown): number | undefined {
  if (error instanceof HttpException) return error.getStatus();
  const { code, statusCode } = Object(error) as { code?: unknown; statusCode?: number };
  const fromFastify = typeof code === 'string' && code.startsWith('FST_');
  return fromFastify && statusCode !== undefined && statusCode < 500 ? statusCode : undefined;
}

function detailOf(error: unknown, status: number): string {
  if (status === 413) return 'body must be at most 1 MB';
  if (error instanceof HttpException) {
    // ValidationPipe puts its findings here.
    const { message } = Object(error.getResponse()) as { message?: unknown };
    if (Array.isArray(message)) return message.join('; ');
  }
  return messageOf(error);
}

/** Counts an error of any transport, logs it if it is ours, and gives what the caller may see. */
export function reportProblem(error: unknown, call: object, log = logger): Described {
  const described = describe(error);
  const { status, code } = described;
  problems[code] = (problems[code] ?? 0) + 1;
  if (status === 503) log.warn(messageOf(error), { ...call, status, code }, (error as Error).cause);
  else if (status >= 500) log.error(messageOf(error), { ...call, status, code }, error);
  return described;
}

/** The caller's own id if it is fit for a header and a log line, and otherwise a new one. */
export const requestIdOf = (given: unknown): string =>
  typeof given === 'string' && /^[\w.:=+/@-]{1,128}$/.test(given) ? given : randomUUID();

const REFUSAL_PAUSE_MS = { least: 250, most: 750 };
const MAX_PAUSED_REFUSALS = 1000;
let pausedRefusals = 0;

/**
 * A full lane's refusal is held back, or clients that retry at once would use up the CPU. Only the
 * answer waits: a request held deeper down would lengthen every garbage collection.
 */
export function paced(error: unknown, answer: () => void): void {
  if (!(error instanceof LaneFull) || pausedRefusals === MAX_PAUSED_REFUSALS) {
    answer();
    return;
  }
  pausedRefusals++;
  const release = () => {
    pausedRefusals--;
    answer();
  };
  setTimeout(release, randomInt(REFUSAL_PAUSE_MS.least, REFUSAL_PAUSE_MS.most));
}
