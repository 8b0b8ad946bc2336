import { once } from 'node:events';
import { createServer, type ListenOptions, type Socket } from 'node:net';
import * as grpc from '@grpc/grpc-js';
import { ServerGrpc, type GrpcOptions } from '@nestjs/microservices';
import { firstValueFrom, isObservable } from 'rxjs';
import { invalid, type Problem } from '#cache';
import { admission } from '../http/index.js';
import { shed } from '../telemetry/index.js';
import type { CallAdmission } from './call-admission.js';
import { Connection } from './connection.js';

// All that leans on what grpc-js and Nest's transport keep private. Their versions are pinned.

const MAX_CONNECTIONS = 5000;
/** As long as a write may take. */
export const SHUTDOWN_GRACE_MS = 10_000;

type Handler = (request: unknown, metadata: grpc.Metadata, call: object) => Promise<unknown>;
type UnaryMethod = (...args: Parameters<grpc.handleUnaryCall<unknown, unknown>>) => Promise<void>;

/** Nest's transport on a listener of our own, since grpc-js neither bounds nor paces its sockets. */
export class GrpcTransport extends ServerGrpc {
  private readonly listener = createServer({ noDelay: true });

  constructor(
    private readonly address: ListenOptions,
    private readonly calls: CallAdmission,
    private readonly serverOptions: grpc.ServerOptions,
    options: GrpcOptions['options'],
  ) {
    super(options);
    noticeDroppedMetadata();
  }

  override async createClient(): Promise<grpc.Server> {
    const server = new grpc.Server(this.serverOptions);
    this.listener.maxConnections = MAX_CONNECTIONS;
    this.listener
      .on('connection', (socket) => this.accept(server, socket))
      .on('drop', () => shed.connections());
    await once(this.listener.listen(this.address), 'listening');
    this.listener.on('error', (error) => void this.logger.warn(error.message));
    return server;
  }

  /** Nest would pass each plain reply through five operators. Only a refusal is an observable. */
  override createUnaryServiceMethod(handler: Handler): UnaryMethod {
    return async (call, callback) => {
      try {
        const reply = await handler(call.request, call.metadata, call);
        callback(null, isObservable(reply) ? await firstValueFrom(reply) : reply);
      } catch (status) {
        callback(status as grpc.StatusObject);
      }
    };
  }

  /** Node marks the sessions as closed first, so grpc-js itself would wait for none of their calls. */
  override async close(): Promise<void> {
    const signal = AbortSignal.timeout(SHUTDOWN_GRACE_MS);
    const drained = once(this.listener.close(), 'close', { signal }).catch(() => undefined);
    await Promise.all([super.close(), drained]);
  }

  private accept(server: grpc.Server, socket: Socket): void {
    admission.noteConnection();
    const connection = new Connection(socket);
    // An injector for each, since nothing else tells a call which connection it came on.
    const injector = server.createConnectionInjector(
      grpc.experimental.createServerCredentialsWithInterceptors(
        grpc.ServerCredentials.createInsecure(),
        [(method, call) => this.calls.intercept(method, call, connection, checkDropped())],
      ),
    );
    connection.once('close', () => injector.destroy());
    injector.injectConnection(connection);
  }
}

const DROPPED = /^Failed to add metadata entry (idempotency-key|if[-_][\w-]+):/;

/** The entry that grpc-js has dropped from the call that it is setting up. */
let dropped: string | undefined;

/**
 * grpc-js drops an entry that is not ASCII, and tells only its log. That log is never printed,
 * since the entry may be a key.
 */
function noticeDroppedMetadata(): void {
  grpc.setLogVerbosity(grpc.logVerbosity.ERROR);
  grpc.setLogger({ error: (line: unknown) => (dropped ??= DROPPED.exec(String(line))?.[1]) });
}

/** Call it once for each call, as soon as it is set up. */
function checkDropped(): Problem | undefined {
  const name = dropped;
  dropped = undefined;
  return name === undefined ? undefined : invalid(name, 'must be printable ASCII in gRPC metadata');
}
