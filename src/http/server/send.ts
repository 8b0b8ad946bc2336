import type { ServerResponse } from 'node:http';

/** A whole response, which Fastify and the fast path can both send. */
export interface Answer {
  status: number;
  headers: Record<string, string>;
  body?: string | Buffer;
}

/** Admission does not see the time that deferred work takes, so little may gather. */
const MAX_DEFERRED = 64;

const deferred: (() => void)[] = [];
const waiting: [ServerResponse, Answer['body']][] = [];

/** Runs the work with the like of this turn, whose code and data then stay in the CPU's caches. */
export function defer(work: () => void): void {
  if (deferred.push(work) === MAX_DEFERRED) runDeferred();
  else if (deferred.length === 1) setImmediate(flush);
}

function runDeferred(): void {
  for (const work of deferred.splice(0)) work();
}

/**
 * Sends the answers of one turn back to back. A write to a socket between every two requests
 * would cost a third more: it evicts the CPU's caches, and wakes the client each time.
 */
export function send(response: ServerResponse, { status, headers, body }: Answer): void {
  response.writeHead(status, headers);
  if (waiting.push([response, body]) === 1) setImmediate(flush);
}

function flush(): void {
  runDeferred();
  for (const [response, body] of waiting.splice(0)) {
    // end(body) would take the slower writev, and write() alone a tick of its own to uncork.
    response.socket?.cork();
    if (body) response.write(body);
    response.socket?.uncork();
    response.end();
  }
}
