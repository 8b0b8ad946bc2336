import { isIPv6 } from 'node:net';
import { logVerbosity, setLogVerbosity, type Server } from '@grpc/grpc-js';
import type { PackageDefinition } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import { Logger, type INestApplication } from '@nestjs/common';
import { Transport, type GrpcOptions } from '@nestjs/microservices';
import { messageOf } from '../common/index.js';
import { StartError, type Settings } from '../config/index.js';
import { MAX_BODY_BYTES } from '../http/index.js';
import { loadProtos, PACKAGES } from './protos.js';

/** As long as a write may take. */
const SHUTDOWN_GRACE_MS = 10_000;

/** Opens GRPC_PORT, if it is set, for an application that has been initialised. */
export async function serveGrpc(app: INestApplication, settings: Settings): Promise<void> {
  const { host, grpcPort } = settings;
  if (grpcPort === undefined) return;
  const url = `${isIPv6(host) ? `[${host}]` : host}:${grpcPort}`;
  // grpc-js would print metadata that it cannot parse, which may be a key.
  setLogVerbosity(logVerbosity.NONE);
  const server = app.connectMicroservice<GrpcOptions>({
    transport: Transport.GRPC,
    options: {
      url,
      package: PACKAGES,
      packageDefinition: loadProtos(),
      onLoadPackageDefinition(protos: PackageDefinition, grpc: Server) {
        new ReflectionService(protos).addToServer(grpc);
      },
      maxReceiveMessageLength: MAX_BODY_BYTES,
      // Frees the watches of a client that vanished, and keeps quiet ones open through proxies.
      keepalive: { keepaliveTimeMs: 30_000, keepaliveTimeoutMs: 20_000 },
      channelOptions: { 'grpc.enable_channelz': 0 },
      gracefulShutdown: true,
      gracePeriod: SHUTDOWN_GRACE_MS,
    },
  });
  await server.listen().catch(async (error: unknown) => {
    await app.close();
    throw new StartError(`Cannot listen on HOST and GRPC_PORT: ${messageOf(error)}`);
  });
  new Logger('NumInfo').log(`Serving gRPC at ${url}`);
}
