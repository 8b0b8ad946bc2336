import { once } from 'node:events';
import { createServer, type ListenOptions, type Socket } from 'node:net';
import { experimental, Server, ServerCredentials, type ServerOptions } from '@grpc/grpc-js';
import { ServerGrpc, type GrpcOptions } from '@nestjs/microservices';
import { lobby } from '../http/index.js';
import { metrics } from '../metrics/index.js';
import type { Admission } from './admission.js';
import { Connection } from './connection.js';

const MAX_CONNECTIONS = 5000;

/** Nest's transport on a listener of our own, since grpc-js neither bounds nor paces its sockets. */
export class GrpcTransport extends ServerGrpc {
  private readonly listener = createServer({ noDelay: true });

  constructor(
    private readonly address: ListenOptions,
    private readonly admission: Admission,
    private readonly serverOptions: ServerOptions,
    options: GrpcOptions['options'],
  ) {
    super(options);
  }

  override async createClient(): Promise<Server> {
    const server = new Server(this.serverOptions);
    this.listener.maxConnections = MAX_CONNECTIONS;
    this.listener
      .on('connection', (socket) => this.accept(server, socket))
      .on('drop', () => metrics.sheds.connections++);
    await once(this.listener.listen(this.address), 'listening');
    this.listener.on('error', (error) => void this.logger.warn(error.message));
    return server;
  }

  override close(): Promise<void> {
    this.listener.close();
    return super.close();
  }

  private accept(server: Server, socket: Socket): void {
    lobby.noteConnection();
    const connection = new Connection(socket);
    // An injector for each, since nothing else tells a call which connection it came on.
    const injector = server.createConnectionInjector(
      experimental.createServerCredentialsWithInterceptors(ServerCredentials.createInsecure(), [
        (method, call) => this.admission.intercept(method, call, connection),
      ]),
    );
    connection.once('close', () => injector.destroy());
    injector.injectConnection(connection);
  }
}
