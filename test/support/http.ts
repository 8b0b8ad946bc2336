import { Agent, request, type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import { defer } from './cleanup.js';

type Headers = Record<string, string>;

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  /** The body as sent. Assert numbers past 2^53 on this. */
  text: string;
  /** The parsed body, where it is JSON. */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests assert on its shape
  body: any;
  /** The level that answered, from Cache-Status: memory, redis or database. */
  level?: string;
}

export interface ClientOptions {
  /** Sent with every request. Host and Origin may be set. */
  headers?: Headers;
  connections?: number;
  /** How long a connection may stay silent before its request fails. */
  timeoutMs?: number;
}

function encode(body: unknown): string | Buffer | undefined {
  if (typeof body === 'string' || Buffer.isBuffer(body)) return body;
  return body === undefined ? undefined : JSON.stringify(body);
}

/** A keep-alive client. It sends paths, strings and buffers untouched, and other bodies as JSON. */
export class HttpClient {
  private readonly agent: Agent;

  constructor(
    readonly url: string,
    private readonly options: ClientOptions = {},
  ) {
    this.agent = new Agent({ keepAlive: true, maxSockets: options.connections ?? 256 });
    defer(() => this.close());
  }

  /** Hangs up on every request. */
  close(): void {
    this.agent.destroy();
  }

  get = (path: string, headers?: Headers) => this.request('GET', path, undefined, headers);
  delete = (path: string, headers?: Headers) => this.request('DELETE', path, undefined, headers);
  post = (path: string, body?: unknown, headers?: Headers) =>
    this.request('POST', path, body, headers);
  put = (path: string, body?: unknown, headers?: Headers) =>
    this.request('PUT', path, body, headers);
  patch = (path: string, body?: unknown, headers?: Headers) =>
    this.request('PATCH', path, body, headers);

  async request(method: string, path: string, body?: unknown, headers?: Headers): Promise<Reply> {
    const response = await this.open(method, path, body, headers);
    let text = '';
    for await (const chunk of response.setEncoding('utf8')) text += chunk as string;
    const isJson = text !== '' && /json\b/.test(response.headers['content-type'] ?? '');
    return {
      status: response.statusCode ?? 0,
      headers: response.headers,
      text,
      body: isJson ? JSON.parse(text) : undefined,
      level: /.*detail=(\w+)/.exec(String(response.headers['cache-status']))?.[1],
    };
  }

  /** Resolves at the response's headers, for a test that reads a stream. */
  open(method: string, path: string, body?: unknown, headers?: Headers): Promise<IncomingMessage> {
    const payload = encode(body);
    const outgoing = request(this.url, {
      method,
      path,
      agent: this.agent,
      timeout: this.options.timeoutMs ?? 30_000,
      headers: {
        ...(payload !== undefined && {
          'content-type': 'application/json',
          'content-length': Buffer.byteLength(payload),
        }),
        ...this.options.headers,
        ...headers,
      },
    });
    return new Promise((resolve, reject) => {
      outgoing.on('response', resolve).on('error', reject);
      outgoing.on('timeout', () => outgoing.destroy(new Error(`${method} ${path} timed out`)));
      outgoing.end(payload);
    });
  }
}

/** The path of the counter with this key. */
export const keyPath = (key: string): string => `/v1/num-infos/key/${encodeURIComponent(key)}`;
