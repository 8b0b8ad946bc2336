import { isIPv6 } from 'node:net';
import type { Server, ServerOptions } from '@grpc/grpc-js';
import type { PackageDefinition } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import { Logger, type INestApplication } from '@nestjs/common';
import { messageOf, StartError } from '#cache';
import { Access } from '../access/index.js';
import type { Settings } from '../config/index.js';
import { MAX_BODY_BYTES } from '../http/index.js';
import { CallerLimit } from '../rate-limits/index.js';
import { CallAdmission, MAX_CALLS_PER_CONNECTION } from './call-admission.js';
import { GrpcTransport, SHUTDOWN_GRACE_MS } from './grpc-js-internals.js';
import { loadProtos, PACKAGES } from './protos.js';

/** Opens GRPC_PORT, if it is set, for an application that has been initialised. */
export async function serveGrpc(app: INestApplication, settings: Settings): Promise<void> {
  const { host, grpcPort } = settings;
  if (grpcPort === undefined) return;
  const url = `${isIPv6(host) ? `[${host}]` : host}:${grpcPort}`;
  const admission = new CallAdmission(app.get(Access), app.get(CallerLimit));
  const serverOptions: ServerOptions = {
    'grpc.max_concurrent_streams': MAX_CALLS_PER_CONNECTION,
    'grpc.max_receive_message_length': MAX_BODY_BYTES,
    // Frees the watches of a client that vanished, and keeps quiet ones open through proxies.
    'grpc.keepalive_time_ms': 30_000,
    'grpc.keepalive_timeout_ms': 20_000,
    'grpc.max_connection_idle_ms': 300_000,
    'grpc.enable_channelz': 0,
  };
  const strategy = new GrpcTransport({ host, port: grpcPort }, admission, serverOptions, {
    url,
    package: PACKAGES,
    packageDefinition: loadProtos(),
    onLoadPackageDefinition(protos: PackageDefinition, grpc: Server) {
      new ReflectionService(protos).addToServer(grpc);
    },
    gracefulShutdown: true,
    gracePeriod: SHUTDOWN_GRACE_MS,
  });
  const server = app.connectMicroservice({ strategy });
  await server.listen().catch(async (error: unknown) => {
    await app.close();
    throw new StartError(`Cannot listen on HOST and GRPC_PORT: ${messageOf(error)}`);
  });
  new Logger('NumInfo').log(`Serving gRPC at ${url}`);
}
