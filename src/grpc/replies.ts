import { once } from 'node:events';
import { Metadata, status, type ServerWritableStream, type StatusObject } from '@grpc/grpc-js';
import { Catch, Logger, type ArgumentsHost, type RpcExceptionFilter } from '@nestjs/common';
import { EMPTY, Observable } from 'rxjs';
import { Problem } from '#cache';
import { paced, reportProblem, requestIdOf } from '../telemetry/index.js';
import type { Call } from './access.guard.js';
import { textOf } from './metadata.js';

const BY_HTTP_STATUS: Record<number, status> = {
  400: status.INVALID_ARGUMENT,
  401: status.UNAUTHENTICATED,
  403: status.PERMISSION_DENIED,
  404: status.NOT_FOUND,
  409: status.FAILED_PRECONDITION,
  410: status.OUT_OF_RANGE,
  412: status.ABORTED,
  413: status.RESOURCE_EXHAUSTED,
  422: status.INVALID_ARGUMENT,
  429: status.RESOURCE_EXHAUSTED,
  503: status.UNAVAILABLE,
};

const BY_CODE: Record<string, status> = {
  key_exists: status.ALREADY_EXISTS,
  overflow: status.OUT_OF_RANGE,
  // Clients and proxies retry UNAVAILABLE by themselves, which could apply this write twice.
  outcome_unknown: status.UNKNOWN,
};

/** Metadata holds visible ASCII only, so all else is percent-encoded, and so is `%`. */
const printable = (fact: unknown) =>
  String(fact)
    .toWellFormed()
    .replace(/[^!-$&-~]+/g, encodeURIComponent);

const logger = new Logger('Grpc');

/** Reports an error of a call, and gives the status that ends it. */
export function statusOf(error: unknown, path: string, sent: Metadata): StatusObject {
  const request_id = requestIdOf(textOf(sent, 'x-request-id'));
  const problem = reportProblem(error, { request_id, path }, logger);

  const facts = { code: problem.code, ...problem.facts, 'x-request-id': request_id };
  const metadata = new Metadata();
  for (const [name, fact] of Object.entries(facts)) metadata.set(name, printable(fact));
  const code = BY_CODE[problem.code] ?? BY_HTTP_STATUS[problem.status] ?? status.INTERNAL;
  return { code, details: problem.message, metadata };
}

@Catch()
export class GrpcProblemFilter implements RpcExceptionFilter<unknown> {
  catch(error: unknown, host: ArgumentsHost): Observable<never> {
    const call = host.getArgByIndex<Call>(2);
    const failure = statusOf(error, call.getPath(), call.metadata);
    return new Observable((reply) => paced(error, () => reply.error(failure)));
  }
}

export type StreamCall = ServerWritableStream<unknown, object>;

/**
 * Answers a call from a source that ends only when the instance stops. The source is pulled as
 * fast as the client reads; an observable could not be held back.
 */
export async function streamReplies(
  call: StreamCall,
  source: (signal: AbortSignal) => AsyncIterable<object>,
): Promise<Observable<never>> {
  const gone = new AbortController();
  call.once('cancelled', () => gone.abort());
  try {
    if (call.cancelled) return EMPTY;
    for await (const reply of source(gone.signal)) {
      if (!call.write(reply)) await once(call, 'drain', { signal: gone.signal });
    }
    throw new Problem('unavailable', 'This instance is stopping; call again.');
  } catch (error) {
    if (gone.signal.aborted) return EMPTY;
    throw error;
  }
}
