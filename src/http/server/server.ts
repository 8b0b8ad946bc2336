import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { Server as TcpServer } from 'node:net';
import { shed } from '../../telemetry/index.js';
import { sendProblem } from '../problems.js';
import { admission, READ_REFUSED, WRITE_REFUSED, type Listener } from './admission.js';
import { countUnsent, forgetOnClose } from './buffers.js';
import { answerHalfClosed, inOrder, isRead } from './connection.js';
import { serveDirectly, type Taker } from './direct.js';
import { MeteredResponse } from './metering.js';

const OPTIONS = {
  // Longer than load balancers keep an idle connection, so that they close it first.
  keepAliveTimeout: 72_000,
  requestTimeout: 30_000,
  headersTimeout: 15_000,
  connectionsCheckingInterval: 5000,
};

const MAX_CONNECTIONS = 20_000;
/** A connection that stays silent this long is unlikely to be carrying a request as it closes. */
const QUIET_MS = 1000;
/** By then every write has ended, so only a stalled client is cut off. */
const DRAIN_DEADLINE_MS = 11_000;

export function refuseAsOverloaded(request: IncomingMessage, response: ServerResponse): void {
  shed.cpu();
  sendProblem(request, response, isRead(request) ? READ_REFUSED : WRITE_REFUSED);
}

/**
 * Tells the client not to reuse the connection once its server has stopped listening, and counts
 * what the client leaves unread.
 */
class PartingResponse extends MeteredResponse {
  override writeHead(...args: [status: number, headers?: unknown]): this {
    // Fastify gives a 304 to HEAD a length of 0, which a cache would copy into what it holds.
    if (args[0] === 304) Reflect.deleteProperty(Object(args[1]) as object, 'content-length');
    if (this.req.socket.server?.listening === false) this.shouldKeepAlive = false;
    return super.writeHead(...(args as [number]));
  }

  override end(...args: unknown[]): this {
    const isFirst = !this.writableEnded;
    super.end(...(args as []));
    if (isFirst) countUnsent(this);
    return this;
  }
}

/** A server that sheds what it cannot serve in time. `take` may answer ahead of `serve`. */
export function createHttpServer(take: Taker, serve: Listener, refuse: Listener): Server {
  const options = { ...OPTIONS, ServerResponse: PartingResponse as typeof ServerResponse };
  const server = createServer(options);
  serveDirectly(
    server,
    (exchange) => admission.hasRoomFor(exchange.req) && take(exchange),
    inOrder(admission.admitting(serve, refuse), refuse),
  );
  answerHalfClosed(server);
  server.maxConnections = MAX_CONNECTIONS;
  return server
    .on('connection', forgetOnClose)
    .on('connection', () => admission.noteConnection())
    .on('drop', () => shed.connections());
}

/** Stops listening, and gives each busy connection the time to end with a response. */
export async function drain(server: Server): Promise<void> {
  if (!server.listening) return;
  // HTTP's own close() cuts idle connections at once, though a request may be on its way.
  TcpServer.prototype.close.call(server);
  setTimeout(() => server.closeAllConnections(), DRAIN_DEADLINE_MS).unref();
  await once(server, 'close', { signal: AbortSignal.timeout(QUIET_MS) }).catch(() => undefined);
}
