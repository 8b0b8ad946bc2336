import { hasSubscribers } from 'node:diagnostics_channel';
import { EventEmitter } from 'node:events';
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Listener } from './admission.js';
import { countUnsentOn } from './buffers.js';
import { Exchange } from './exchange.js';
import { divertBody, interceptRequests, responseOn } from './node-internals.js';
import { atEndOfTurn, type Answer } from './send.js';
import { textOf } from './wire.js';

/** Returns whether it will answer. */
export type Taker = (exchange: Exchange) => boolean;

/** Requests that were taken, and then given to Node for the sake of their response alone. */
const handedOver = new WeakSet<IncomingMessage>();

/** An answer that is written straight to the socket, unless Node has had to make it a response. */
class DirectExchange extends Exchange {
  private readonly arrivedMs = performance.now();
  private state: 'open' | 'answered' | 'over' = 'open';
  private text = '';
  private response?: ServerResponse | null = undefined;
  private bytes = '';
  private useBody?: (bytes: string) => void = undefined;

  constructor(
    request: IncomingMessage,
    private readonly server: Server,
    private readonly handOver: (request: IncomingMessage) => void,
  ) {
    super(request);
  }

  readBody(use: (bytes: string) => void): void {
    if (this.req.complete) use(this.bytes);
    else this.useBody = use;
  }

  receive(chunk: Buffer | null): void {
    if (chunk) this.bytes += chunk.toString('latin1');
    else this.useBody?.(this.bytes);
  }

  /** Leaves the connection as Node thinks it is: the answer is written, or has a response. */
  finish(): void {
    if (this.state === 'open') this.giveToNode();
    else if (this.state === 'answered') this.write();
  }

  private giveToNode(): void {
    this.state = 'over';
    handedOver.add(this.req);
    this.handOver(this.req);
    this.response = responseOn(this.req.socket);
  }

  private write(): void {
    const { socket } = this.req;
    if (socket.writable) socket.write(this.text);
    countUnsentOn(socket);
    [this.state, this.text] = ['over', ''];
  }

  protected deliver(answer: Answer): void {
    // Node's response would tell the client that a closing server ends the connection.
    const needsResponse = !this.server.listening || Buffer.isBuffer(answer.body);
    if (needsResponse && this.state === 'open') this.giveToNode();
    if (this.response) {
      this.deliverThrough(this.response, answer);
      return;
    }
    this.text = textOf(answer, this.server.keepAliveTimeout);
    this.state = 'answered';
    this.route.count(answer.status, performance.now() - this.arrivedMs);
    atEndOfTurn(this);
  }
}

/** Tracing, or the application itself, expects to see each request or to count it. */
const isWatched = (server: Server) =>
  server.listenerCount('request') > 1 ||
  server.emit !== EventEmitter.prototype.emit ||
  hasSubscribers('http.server.request.start') ||
  Boolean(server.maxRequestsPerSocket);

/** Longer than any answer takes, since Node's timer for an idle connection runs on meanwhile. */
const LEAST_TIMEOUT_MS = 15_000;

/** Node sets the timeout once it has answered all on a connection. */
const isIdle = (socket: Socket) =>
  (socket.timeout ?? 0) >= LEAST_TIMEOUT_MS && !responseOn(socket) && socket.writableLength === 0;

const needsNode = ({ httpVersion, headers }: IncomingMessage) =>
  httpVersion !== '1.1' || headers.host === undefined || headers.expect !== undefined;

/**
 * Offers `take` the requests of idle connections before Node makes a response, which would cost
 * more than all else in a hit. Node still parses them, and takes over whenever more happens on the
 * connection than a request and its answer.
 */
export function serveDirectly(server: Server, take: Taker, serve: Listener): void {
  /** For each connection, what finishes its latest exchange. */
  const finishers = new Map<unknown, () => void>();

  server.on('request', (request, response) => {
    if (!handedOver.has(request)) serve(request, response);
  });
  server.on('connection', (socket: Socket) => {
    if (isWatched(server)) return;
    let latest: DirectExchange | undefined;
    const finish = () => latest?.finish();
    const handOver = interceptRequests(socket, finish, (request) => {
      if (!isIdle(socket) || needsNode(request)) return false;
      const exchange = new DirectExchange(request, server, handOver);
      if (!take(exchange)) return false;
      latest = exchange;
      divertBody(request, (chunk) => exchange.receive(chunk));
      return true;
    });
    finishers.set(socket, finish);
    socket.prependListener('end', finish).once('close', () => finishers.delete(socket));
  });
  server.prependListener('clientError', (_, socket) => finishers.get(socket)?.());

  // Node takes a connection with no response for an idle one.
  const closeIdle = server.closeIdleConnections.bind(server);
  server.closeIdleConnections = () => {
    for (const finish of finishers.values()) finish();
    closeIdle();
  };
}
