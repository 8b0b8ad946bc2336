import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

// All that touches what node:http keeps private. Where the parser has no such hook, none is set.

/** The response whose turn it is on a connection. */
export const responseOn = (socket: Socket) =>
  (socket as { _httpMessage?: ServerResponse | null })._httpMessage;

/** Keeps a connection open for its answer after the client has closed its sending side. */
export const allowHalfOpen = (server: Server) => Object.assign(server, { httpAllowHalfOpen: true });

type OnIncoming = (request: IncomingMessage, keepsAlive: boolean) => number;

/**
 * Shows `take` each request as Node has parsed its head, unless the connection ends or changes its
 * protocol with it. Node makes no response for a request that is taken, until that is passed to
 * the function returned. `before` runs ahead of every request.
 */
export function interceptRequests(
  socket: Socket,
  before: () => void,
  take: (request: IncomingMessage) => boolean,
): (request: IncomingMessage) => void {
  const { parser } = socket as { parser?: { onIncoming?: OnIncoming } };
  const serve = parser?.onIncoming;
  if (serve) {
    parser.onIncoming = (request, keepsAlive) => {
      before();
      const isPlain = keepsAlive && !(request as { upgrade?: boolean }).upgrade;
      return isPlain && take(request) ? 0 : serve(request, keepsAlive);
    };
  }
  return (request) => serve?.(request, true);
}

/** Gives `receive` the body's chunks and then null, as the parser finds them, past the stream. */
export function divertBody(request: IncomingMessage, receive: (chunk: Buffer | null) => void) {
  request.push = (chunk: Buffer | null) => {
    receive(chunk);
    return true;
  };
}
