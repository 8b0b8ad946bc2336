import { once } from 'node:events';
import type { FastifyReply } from 'fastify';
import type { Answer } from './server/send.js';

const HEARTBEAT_MS = 15_000;
const RETRY_MS = 1000;

const HEADERS = { 'content-type': 'text/event-stream; charset=utf-8', 'cache-control': 'no-store' };

/** By its path, because an overload refuses a request before it is routed. */
export const isWatch = (url = '') => /^[^?]*\/v1\/num-infos\/watch\/?(\?|$)/.test(url);

/** Any status but 200 closes an EventSource for good. After this it comes back, and not in a herd. */
export function retryLater({ headers }: Answer, code: string): Answer {
  const waitMs = Number(headers['retry-after'] ?? 0) * 1000;
  const retryMs = Math.max(waitMs, RETRY_MS) + Math.floor(Math.random() * RETRY_MS);
  const body = `retry: ${retryMs}\n: ${code}\n\n`;
  const length = String(body.length);
  return { status: 200, headers: { ...headers, ...HEADERS, 'content-length': length }, body };
}

export interface ServerEvent {
  event?: string;
  /** One line. */
  data: string;
}

/**
 * Sends server-sent events. The source is pulled only as fast as the client reads, so a slow
 * client costs one socket buffer. An error before the first event is thrown;
 * a later one ends the stream, and the client reconnects.
 */
export async function streamEvents(
  reply: FastifyReply,
  source: (signal: AbortSignal) => AsyncIterable<ServerEvent>,
): Promise<void> {
  const { raw } = reply;
  const gone = new AbortController();
  raw.once('close', () => gone.abort());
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
    ...HEADERS,
    connection: 'close',
    'x-accel-buffering': 'no',
  };
  reply.hijack().raw.writeHead(200, headers).write(`retry: ${RETRY_MS}\n\n`);
}
