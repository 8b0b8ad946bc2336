import { once } from 'node:events';
import type { ServerWritableStream } from '@grpc/grpc-js';
import { EMPTY, type Observable } from 'rxjs';
import { Problem } from '../common/index.js';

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
  call.once('cancelled', () => {
    gone.abort();
  });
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
