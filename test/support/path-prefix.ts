import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { defer } from './cleanup.js';
import { LOOPBACK } from './ports.js';

/** A proxy that serves the instance under /counters/, and nothing else. */
export async function underPrefix(upstream: string): Promise<string> {
  const proxy = createServer((incoming, outgoing) => {
    const { url, method, headers } = incoming;
    if (!url.startsWith('/counters/')) return void outgoing.writeHead(404).end('{}');
    const forwarded = request(upstream + url.replace('/counters', ''), { method, headers });
    incoming
      .pipe(forwarded)
      .on('response', (answer) => {
        answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
      })
      .on('error', () => outgoing.destroy());
  }).listen(0, LOOPBACK);
  defer(() => proxy.close());
  await once(proxy, 'listening');
  return `http://${LOOPBACK}:${(proxy.address() as AddressInfo).port}`;
}
