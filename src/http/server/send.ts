import type { IncomingMessage, ServerResponse } from 'node:http';

/** A whole response, which Fastify and the fast path can both send. */
export interface Answer {
  status: number;
  headers: Record<string, string>;
  body?: string | Buffer;
}

/** A response that still takes headers: Node's, or the fast path's. */
export interface Unsent {
  readonly req: IncomingMessage;
  getHeader(name: string): unknown;
  setHeader(name: string, value: string | number): this;
}

/** Admission does not see the time that deferred work takes, so little may gather. */
const MAX_DEFERRED = 64;

const deferred: (() => void)[] = [];
const waiting: { finish(): void }[] = [];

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
export function atEndOfTurn(answer: { finish(): void }): void {
  if (waiting.push(answer) === 1) setImmediate(flush);
}

export function send(response: ServerResponse, { status, headers, body }: Answer): void {
  response.writeHead(status, headers);
  atEndOfTurn({
    finish() {
      // end(body) would take the slower writev, and write() alone a tick of its own to uncork.
      response.socket?.cork();
      if (body) response.write(body);
      response.socket?.uncork();
      response.end();
    },
  });
}

function flush(): void {
  runDeferred();
  for (const answer of waiting.splice(0)) answer.finish();
}
