import { fileURLToPath } from 'node:url';
import { chmodSync } from 'node:fs';
import { connect } from 'node:net';
import { defer, scratchDirectory } from './cleanup.js';
import { Daemon } from './daemon.js';
import { eventually } from './eventually.js';
import { HttpClient, type Reply } from './http.js';
import type { Env } from './instance.js';
import { freePort, isListening, LOOPBACK } from './ports.js';

export const EDGE_SCRIPT = fileURLToPath(new URL('../../deploy/edge/start.sh', import.meta.url));

/** The edge as a real nginx. After `stop` or `kill`, `start` brings it back on its port. */
export class Edge extends Daemon {
  readonly url: string;
  readonly http: HttpClient;

  constructor(
    readonly port: number,
    env: Env,
    [file, ...args]: [string, ...string[]] = [EDGE_SCRIPT],
  ) {
    // A killed edge cannot remove its own files. Workers may run as another user.
    const TMPDIR = scratchDirectory();
    chmodSync(TMPDIR, 0o1777);
    super({
      file,
      args,
      env: { PORT: String(port), WORKERS: '2', TMPDIR, ...env },
      isReady: () => isListening(port),
    });
    this.url = `http://${LOOPBACK}:${port}`;
    this.http = new HttpClient(this.url);
  }
}

export async function startEdge(upstreams: { url: string }[], env: Env = {}): Promise<Edge> {
  const UPSTREAM = upstreams.map(({ url }) => new URL(url).host).join(',');
  return new Edge(await freePort(), { UPSTREAM, ...env }).start();
}

/** Reads a path until the shared dictionary answers. */
export function warmEdge(edge: Edge, path: string, headers = {}): Promise<Reply> {
  return eventually(async () => {
    const reply = await edge.http.get(path, headers);
    if (reply.level === 'dict') return reply;
    throw new Error(`No hit: ${JSON.stringify(reply.headers)} ${reply.text}\n${edge.output}`);
  });
}

/** One worker that may open few files, so that its limits are soon reached. */
export async function startSmallEdge({ url }: { url: string }, files: number): Promise<Edge> {
  const env = { UPSTREAM: new URL(url).host, WORKERS: '1' };
  const command: [string, ...string[]] = [
    'sh',
    '-c',
    `ulimit -n ${files} && exec "$0"`,
    EDGE_SCRIPT,
  ];
  return new Edge(await freePort(), env, command).start();
}

/** Sends these bytes on a connection of their own, and gathers what comes back. */
export function sendRaw({ port }: { port: number }, bytes: string) {
  const socket = connect(port, LOOPBACK).on('error', () => undefined);
  const exchange = { socket, text: '' };
  socket.setEncoding('utf8').on('data', (text: string) => (exchange.text += text));
  socket.write(bytes);
  defer(() => socket.destroy());
  return exchange;
}

/** The start of a request, up to its body. */
export const headOf = (route: string, ...headers: string[]) =>
  [`${route} HTTP/1.1`, 'host: localhost', ...headers, '', ''].join('\r\n');
