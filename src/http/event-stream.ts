import { once } from 'node:events';
import type { FastifyReply } from 'fastify';

const HEARTBEAT_MS = 15_000;

export interface ServerEvent {
  event?: string;
  /** One line. */
  data: string;
}

/**
 * Sends server-sent events. The source is pulled only as fast as the client reads, so a slow
 * client costs one socket buffer. An error before the first event is an ordinary error response;
 * a later one ends the stream, and the client reconnects.
 */
export async function streamEvents(
  reply: FastifyReply,
  source: (signal: AbortSignal) => AsyncIterable<ServerEvent>,
): Promise<void> {
  const { raw } = reply;
  const gone = new AbortController();
  raw.once('close', () => {
    gone.abort();
  });
  const heartbeat = setInterval(() => {
    if (raw.headersSent && !raw.writableNeedDrain) raw.write(': heartbeat\n\n');
  }, HEARTBEAT_MS);

  try {
    for await (const { event, data } of source(gone.signal)) {
      if (!raw.headersSent) open(reply);
      if (raw.req.method === 'HEAD') break;
      const text = `${event ? `event: ${event}\n` : ''}data: ${data}\n\n`;
      if (!raw.write(text)) await once(raw, 'drain', { signal: gone.signal });
    }
  } catch (error) {
    if (!raw.headersSent) throw error;
  } finally {
    clearInterval(heartbeat);
  }
  if (!raw.headersSent) open(reply);
  // A client that has stopped reading would never take the end either.
  if (raw.writableNeedDrain) raw.destroy();
  else raw.end();
}

function open(reply: FastifyReply): void {
  const headers = {
    ...(reply.getHeaders() as Record<string, string>),
    'content-type': 'text/event-stream',
    'cache-control': 'no-store',
    connection: 'close',
    'x-accel-buffering': 'no',
  };
  reply.hijack().raw.writeHead(200, headers).write('retry: 1000\n\n');
}
