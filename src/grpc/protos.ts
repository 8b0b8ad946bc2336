import { isUtf8 } from 'node:buffer';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { loadSync, type PackageDefinition, type ServiceDefinition } from '@grpc/proto-loader';
import type Protobuf from 'protobufjs';
import { PACKAGE_ROOT } from '../config/index.js';

export const COUNTER_SERVICE = 'numinfo.v1.NumInfoService';
export const PACKAGES = ['numinfo.v1', 'grpc.health.v1'];

export const isCounterMethod = (path: string) => path.startsWith(`/${COUNTER_SERVICE}/`);
export const isWrite = (path: string) =>
  isCounterMethod(path) &&
  !/\/(Get|Lookup|List|Rank|Sum|Watch|History|Series|GetRule|ListRules)$/.test(path);

const FILES = ['numinfo/v1/numinfo.proto', 'grpc/health/v1/health.proto'];
const ILL_FORMED = '\ud800';

// The loader takes a reader only from its own copy of protobufjs, and an install may hold several.
const loader = createRequire(import.meta.url).resolve('@grpc/proto-loader');
const { BufferReader } = createRequire(loader)('protobufjs') as typeof Protobuf;

/**
 * By default bad UTF-8 becomes U+FFFD, and different keys would name one counter. This keeps
 * such text ill-formed, so that validation refuses it by name.
 */
class StrictReader extends BufferReader {
  override string(): string {
    const bytes = this.bytes() as Buffer;
    return isUtf8(bytes) ? bytes.toString() : ILL_FORMED;
  }
}

const encoders = new Map<string, (reply: object) => Buffer>();

/** For a reply that is sent more than once. A handler may return these bytes. */
export const encodeReply = (path: string, reply: object) => encoders.get(path)?.(reply) as Buffer;

/** A request arrives as REST would send it: unset fields absent, and 64-bit numbers as text. */
export function loadProtos(): PackageDefinition {
  const includeDirs = [join(PACKAGE_ROOT, 'proto')];
  const protos = loadSync(FILES, { includeDirs, keepCase: true, longs: String });
  for (const method of Object.values(protos[COUNTER_SERVICE] as ServiceDefinition)) {
    const decode = method.requestDeserialize as (source: unknown) => object;
    method.requestDeserialize = (bytes) => decode(new StrictReader(bytes));
    // A reply is encoded early, to count its bytes.
    const encode = method.responseSerialize;
    encoders.set(method.path, encode);
    method.responseSerialize = (reply) => (Buffer.isBuffer(reply) ? reply : encode(reply));
  }
  return protos;
}
