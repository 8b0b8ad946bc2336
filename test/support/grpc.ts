/* eslint-disable @typescript-eslint/no-explicit-any -- tests assert on the shape of messages */
import { connect, type ClientHttp2Session, type IncomingHttpHeaders } from 'node:http2';
import { fileURLToPath } from 'node:url';
import { Client, credentials, Metadata, status, type ClientReadableStream } from '@grpc/grpc-js';
import { loadSync, type ServiceDefinition } from '@grpc/proto-loader';
import { defer } from './cleanup.js';
import { startInstance, type Env } from './instance.js';
import { freePort, LOOPBACK } from './ports.js';

type Headers = Record<string, string>;

export interface RpcReply {
  /** The name of the gRPC status. */
  status: string;
  message: string;
  body: any;
  headers: object;
  trailers: Record<string, unknown>;
}

const protos = loadSync(['numinfo/v1/numinfo.proto', 'grpc/health/v1/health.proto'], {
  includeDirs: [fileURLToPath(new URL('../../proto', import.meta.url))],
  keepCase: true,
  longs: String,
  enums: String,
  defaults: true,
});

export const methodsOf = (service = 'numinfo.v1.NumInfoService') =>
  protos[service] as ServiceDefinition;

export class GrpcClient {
  private readonly client: Client;

  constructor(
    readonly address: string,
    private readonly service?: string,
    options: object = {},
  ) {
    this.client = new Client(address, credentials.createInsecure(), {
      'grpc.use_local_subchannel_pool': 1,
      ...options,
    });
    defer(() => {
      this.client.close();
    });
  }

  /** Never rejects. A buffer is sent untouched. */
  call(method: string, request: object = {}, headers: Headers = {}): Promise<RpcReply> {
    return new Promise((resolve) => {
      const reply = { body: undefined as unknown, headers: {} };
      this.client
        .makeUnaryRequest(...this.argumentsOf(method, request, headers), (_, body) => {
          reply.body = body;
        })
        .on('metadata', (metadata: Metadata) => (reply.headers = metadata.getMap()))
        .on('status', ({ code, details, metadata }) => {
          const name = status[code as status];
          resolve({ ...reply, status: name, message: details, trailers: metadata.getMap() });
        });
    });
  }

  stream(method: string, request: object = {}, headers: Headers = {}) {
    const call: ClientReadableStream<any> = this.client.makeServerStreamRequest(
      ...this.argumentsOf(method, request, headers),
    );
    const messages = call.on('error', () => undefined)[Symbol.asyncIterator]();
    defer(() => {
      call.cancel();
    });
    return { call, next: async (): Promise<any> => (await messages.next()).value };
  }

  private argumentsOf(name: string, request: object, headers: Headers) {
    const method = methodsOf(this.service)[name];
    if (!method) throw new Error(`No method is named ${name}`);
    const encode = (value: object) =>
      Buffer.isBuffer(value) ? value : method.requestSerialize(value);
    const metadata = Metadata.fromHttp2Headers(headers);
    return [method.path, encode, method.responseDeserialize, request, metadata] as const;
  }
}

/** A request to the counter service as it goes on the wire. */
export function frameOf(method: string, request: object): Buffer {
  const message = methodsOf()[method]?.requestSerialize(request) as Buffer;
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}

/** One HTTP/2 connection, for calls that a gRPC client would not make, or not as fast. */
export class RawGrpcClient {
  readonly session: ClientHttp2Session;

  constructor(address: string) {
    const options = { maxSessionMemory: 10_000 };
    this.session = connect(`http://${address}`, options).on('error', () => undefined);
    defer(() => {
      this.session.destroy();
    });
  }

  /** `ended` gives OK, the error's code or else its status, or `closed` if there was none. */
  open(method: string, headers: Headers = {}) {
    const stream = this.session.request({
      ':method': 'POST',
      ':path': methodsOf()[method]?.path ?? method,
      'content-type': 'application/grpc',
      ...headers,
    });
    const ended = new Promise<string>((resolve) => {
      const look = ({ code, 'grpc-status': given }: IncomingHttpHeaders) => {
        if (given !== undefined) resolve(String(code ?? status[Number(given)]));
      };
      stream.on('response', look).on('trailers', look);
      stream.on('error', () => undefined).on('close', () => resolve('closed'));
    });
    return { stream, ended };
  }
}

/** An instance that serves gRPC too, with clients for its two services. */
export async function startGrpcInstance(env: Env = {}) {
  const GRPC_PORT = String(await freePort());
  const instance = await startInstance({ GRPC_PORT, ...env });
  const address = `${LOOPBACK}:${GRPC_PORT}`;
  const health = new GrpcClient(address, 'grpc.health.v1.Health');
  return Object.assign(instance, { grpc: new GrpcClient(address), health });
}

export type GrpcInstance = Awaited<ReturnType<typeof startGrpcInstance>>;
