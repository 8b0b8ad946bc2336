import { maxHeaderSize, STATUS_CODES, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import {
  Catch,
  HttpException,
  Logger,
  type ArgumentsHost,
  type ExceptionFilter,
} from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { invalid, messageOf, Problem, toJson, toQuotedJson } from '../common/index.js';
import { requestIdOf } from '../logging/index.js';
import { metrics } from '../metrics/index.js';
import { send, type Answer } from './outbox.js';

type Asked = Pick<IncomingMessage, 'headers' | 'method' | 'url'>;

const logger = new Logger('Http');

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
  metrics.problems[code] = (metrics.problems[code] ?? 0) + 1;
  if (status === 503) log.warn(messageOf(error), { ...call, status, code }, (error as Error).cause);
  else if (status >= 500) log.error(messageOf(error), { ...call, status, code }, error);
  return described;
}

/** RFC 9457. */
export function problemResponse(error: unknown, request: Asked): Answer {
  const id = requestIdOf(request.headers['x-request-id']);
  // The query string is left out: a caller may have put a secret there.
  const call = { request_id: id, method: request.method, path: request.url?.split('?', 1)[0] };
  const { status, code, message, facts } = reportProblem(error, call);

  const title = STATUS_CODES[status];
  // A refusal's body stays the same when it is replayed.
  const trace = status >= 500 && { request_id: id };
  const problem = { type: 'about:blank', title, status, code, detail: message, ...facts, ...trace };
  const body = /[?&]int64=string(&|$)/.test(request.url ?? '')
    ? toQuotedJson(problem)
    : toJson(problem);
  const headers: Record<string, string> = {
    'content-type': 'application/problem+json; charset=utf-8',
    'content-length': String(Buffer.byteLength(body)),
    'cache-control': 'no-store',
    'x-request-id': id,
  };
  if (code === 'unauthorized') headers['www-authenticate'] = 'Bearer';
  if (status === 503) headers['retry-after'] = '1';
  if (status === 429 && typeof facts.reset_ms === 'number') {
    headers['retry-after'] = String(Math.ceil(facts.reset_ms / 1000));
  }
  return { status, headers, body };
}

export function sendProblem(request: IncomingMessage, response: ServerResponse, error: unknown) {
  send(response, problemResponse(error, request));
}

export function replyWithProblem(error: unknown, request: FastifyRequest, reply: FastifyReply) {
  const { status, headers, body } = problemResponse(error, request.raw);
  if (reply.raw.headersSent) reply.raw.destroy();
  else void reply.status(status).headers(headers).send(body);
}

const UNREADABLE: Partial<Record<string, HttpException>> = {
  HPE_HEADER_OVERFLOW: new HttpException(
    `The URL and headers must be at most ${maxHeaderSize} bytes together.`,
    431,
  ),
  ERR_HTTP_REQUEST_TIMEOUT: new HttpException('The request took too long to arrive.', 408),
};

/** For what Node could not parse. Fastify's own answer would not say that the connection ends. */
export function refuseUnreadable(error: Error & { code: string }, socket: Socket): void {
  if (socket.writable) {
    const refusal =
      UNREADABLE[error.code] ?? invalid('request', `is not valid HTTP: ${error.message}`);
    const { status, headers, body } = problemResponse(refusal, { headers: {} });
    const lines = Object.entries({ ...headers, connection: 'close' }).map((pair) =>
      pair.join(': '),
    );
    socket.write(
      [`HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ''}`, ...lines, '', body].join('\r\n'),
    );
  }
  socket.destroy();
}

@Catch()
export class ProblemFilter implements ExceptionFilter {
  catch(error: unknown, host: ArgumentsHost): void {
    if (host.getType() !== 'http') throw error;
    const [request, reply] = host.getArgs<[FastifyRequest, FastifyReply | ServerResponse]>();
    // Middleware fails with Node's own request and response.
    if ('raw' in reply) replyWithProblem(error, request, reply);
    else sendProblem(reply.req, reply, error);
  }
}
