import { maxHeaderSize, STATUS_CODES, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { Catch, HttpException, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { invalid, isDatabaseDown, Problem, unavailable } from '#cache';
import { toJson, toQuotedJson } from '../common/index.js';
import { paced, reportProblem, requestIdOf } from '../telemetry/index.js';
import { isWatch, retryLater } from './event-stream.js';
import { int64FormatOf } from './json.js';
import { isRead } from './server/connection.js';
import { responseOn } from './server/node-internals.js';
import { send, type Answer } from './server/send.js';
import { textOf } from './server/wire.js';
import { BAD_URL } from './url.js';

type Asked = Pick<IncomingMessage, 'headers' | 'method' | 'url'>;

const isBadUrl = (error: unknown) =>
  (Object(error) as { code?: unknown }).code === 'FST_ERR_BAD_URL';

/** RFC 9457. */
export function problemResponse(error: unknown, request: Asked): Answer {
  const id = requestIdOf(request.headers['x-request-id']);
  // The query string is left out: a caller may have put a secret there.
  const call = { request_id: id, method: request.method, path: request.url?.split('?', 1)[0] };
  const { status, code, message, facts } = reportProblem(isBadUrl(error) ? BAD_URL : error, call);

  const title = STATUS_CODES[status];
  // A refusal's body stays the same when it is replayed.
  const trace = status >= 500 && { request_id: id };
  const problem = { type: 'about:blank', title, status, code, detail: message, ...facts, ...trace };
  const body = int64FormatOf(request.url) === 'string' ? toQuotedJson(problem) : toJson(problem);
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
  const answer = { status, headers, body };
  const isPassing = status >= 500 || status === 429;
  return isPassing && isWatch(request.url) ? retryLater(answer, code) : answer;
}

/** Gives `deliver` the answer to an error, after a pause if the error calls for one. */
export function answerProblem(error: unknown, request: Asked, deliver: (answer: Answer) => void) {
  const answer = problemResponse(error, request);
  paced(error, () => deliver(answer));
}

export function sendProblem(request: IncomingMessage, response: ServerResponse, error: unknown) {
  answerProblem(error, request, (answer) => send(response, answer));
}

export function replyWithProblem(error: unknown, request: FastifyRequest, reply: FastifyReply) {
  const { status, headers, body } = problemResponse(error, request.raw);
  if (reply.raw.headersSent) reply.raw.destroy();
  else paced(error, () => void reply.status(status).headers(headers).send(body));
}

const UNREADABLE: Partial<Record<string, Error>> = {
  HPE_HEADER_OVERFLOW: new HttpException(
    `The URL and headers must be at most ${maxHeaderSize} bytes together.`,
    431,
  ),
  HPE_INVALID_URL: BAD_URL,
  ERR_HTTP_REQUEST_TIMEOUT: new HttpException('The request took too long to arrive.', 408),
};

/** Node reports each further packet of such a connection again. */
const condemned = new WeakSet<Socket>();

/** For what Node could not parse. Fastify's own answer would not say that the connection ends. */
export function refuseUnreadable(error: Error & { code: string }, socket: Socket): void {
  if (!condemned.has(socket)) refuseInTurn(error, socket);
  condemned.add(socket);
}

function refuseInTurn(error: Error & { code: string }, socket: Socket): void {
  const ahead = responseOn(socket);
  // A whole request before the bad bytes is being applied, and must not seem to be the one refused.
  if (socket.writable && ahead?.req.complete) {
    ahead.once('finish', () => refuseInTurn(error, socket));
    return;
  }
  if (socket.writable) {
    const refusal =
      UNREADABLE[error.code] ?? invalid('request', `is not valid HTTP: ${error.message}`);
    socket.write(textOf(problemResponse(refusal, { headers: {} })));
  }
  socket.destroy();
}

/**
 * For what TypeORM throws in a module's route. It is never `not_applied`: even if this statement
 * was not sent, the handler may have committed others.
 */
function explainOutage(cause: unknown, request: IncomingMessage): unknown {
  if (!isDatabaseDown(cause)) return cause;
  const reason = 'The database is unavailable';
  if (isRead(request)) return unavailable(reason, cause);
  const detail = `${reason}; the request may have been applied, in whole or in part.`;
  return new Problem('outcome_unknown', detail, {}, { cause });
}

@Catch()
export class ProblemFilter implements ExceptionFilter {
  catch(error: unknown, host: ArgumentsHost): void {
    if (host.getType() !== 'http') throw error;
    const [request, reply] = host.getArgs<[FastifyRequest, FastifyReply | ServerResponse]>();
    // Middleware fails with Node's own request and response.
    if ('raw' in reply) replyWithProblem(explainOutage(error, request.raw), request, reply);
    else sendProblem(reply.req, reply, explainOutage(error, reply.req));
  }
}
