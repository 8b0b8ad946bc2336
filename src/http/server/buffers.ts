import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { LRUCache } from 'lru-cache';
import { shed } from '../../telemetry/index.js';

/**
 * Bounds the bytes that are buffered for clients. Room is made by evicting whoever has gone longest
 * without progress: if newcomers were refused instead, a few stalled clients could shut all out.
 */
export class Budget<Holder extends object> {
  private readonly held: LRUCache<Holder, number>;

  constructor(
    maxBytes: number,
    private readonly onEvict: (holder: Holder) => void,
  ) {
    this.held = new LRUCache({
      maxSize: maxBytes,
      sizeCalculation: (bytes) => bytes,
      disposeAfter: (_, holder, reason) => {
        if (reason === 'evict') this.evict(holder);
      },
    });
  }

  /** A negative amount gives bytes back. */
  add(holder: Holder, bytes: number): void {
    const total = (this.held.peek(holder) ?? 0) + bytes;
    if (total > 0 && total <= this.held.maxSize) this.held.set(holder, total);
    else this.release(holder);
    if (total > this.held.maxSize) this.evict(holder);
  }

  release(holder: Holder): void {
    this.held.delete(holder);
  }

  private evict(holder: Holder): void {
    shed.buffers();
    this.onEvict(holder);
  }
}

const MAX_BYTES = 64 * 2 ** 20;
/** Our answers are smaller. A module's download must not be evicted for its size alone. */
const MAX_ANSWER_BYTES = 4 * 2 ** 20;
/** About what the objects of a request and its response take. */
const REQUEST_BYTES = 4096;
/** Node stops reading a body that nobody takes, but only after the read that it has begun. */
const UNREAD_BODY_BYTES = 80 * 1024;

/** What connections have queued: pipelined requests, and answers that the client has not taken. */
const backlog = new Budget<Socket>(MAX_BYTES, (socket) => socket.destroy());

/** `whenSent` is given what frees the bytes. */
function hold(socket: Socket, bytes: number, whenSent: (free: () => void) => void): void {
  if (bytes === 0 || socket.destroyed) return;
  backlog.add(socket, bytes);
  whenSent(() => backlog.add(socket, -bytes));
}

function holdUntilSent(response: ServerResponse, bytes: number): void {
  hold(response.req.socket, bytes, (free) => response.once('finish', free));
}

export function countPipelined(response: ServerResponse): void {
  const { url = '', rawHeaders, headers } = response.req;
  const length = headers['transfer-encoding'] ? Infinity : Number(headers['content-length'] ?? 0);
  const head = url.length + rawHeaders.join().length;
  holdUntilSent(response, REQUEST_BYTES + head + Math.min(length, UNREAD_BODY_BYTES));
}

/** Call it once the response has ended. Nearly always the kernel has taken all of it by then. */
export function countUnsent(response: ServerResponse): void {
  holdUntilSent(response, Math.min(response.writableLength, MAX_ANSWER_BYTES));
}

/** The same for an answer that was written straight to the socket. */
export function countUnsentOn(socket: Socket): void {
  if (socket.writable) hold(socket, socket.writableLength, (free) => socket.write('', free));
}

export function forgetOnClose(socket: Socket): void {
  socket.once('close', () => backlog.release(socket));
}
