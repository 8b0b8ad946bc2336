import type { IncomingMessage, Server } from 'node:http';
import type { Socket } from 'node:net';
import type { Listener } from './admission.js';
import { countPipelined } from './buffers.js';
import { allowHalfOpen, responseOn } from './node-internals.js';

const MAX_PIPELINED = 1000;
/** A client that has only stopped sending looks like one that has left, so neither is kept long. */
const HALF_OPEN_MS = { read: 500, write: 1000 };

export const isRead = ({ method }: IncomingMessage) => method === 'GET' || method === 'HEAD';

/**
 * Node starts pipelined requests all at once, so a later one could overtake a write.
 * RFC 9112 allows that only among reads; the others wait here for the answers before theirs.
 */
export function inOrder(serve: Listener, refuse: Listener): Listener {
  const held = new WeakMap<Socket, number>();
  return (request, response) => {
    const { socket } = request;
    const ahead = response.socket ? undefined : responseOn(socket);
    if (ahead) countPipelined(response);
    // Node goes on parsing what it has read from a connection that was evicted.
    if (ahead && socket.destroyed) return;
    const count = ahead ? (held.get(socket) ?? 0) : 0;
    if (!ahead || (count === 0 && isRead(ahead.req) && isRead(request))) {
      serve(request, response);
    } else if (count >= MAX_PIPELINED) {
      refuse(request, response);
    } else {
      held.set(socket, count + 1);
      response.once('socket', () => {
        held.set(socket, (held.get(socket) ?? 1) - 1);
        // Node is still handing the connection over.
        process.nextTick(serve, request, response);
      });
    }
  };
}

/** By default Node runs the request of a client that closes its sending side, and never answers. */
export function answerHalfClosed(server: Server): void {
  allowHalfOpen(server).on('connection', (socket: Socket) => {
    socket.once('end', () => {
      const request = responseOn(socket)?.req;
      if (!request) return;
      setTimeout(() => socket.end(), HALF_OPEN_MS[isRead(request) ? 'read' : 'write']).unref();
    });
  });
}
