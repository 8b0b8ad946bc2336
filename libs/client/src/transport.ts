import { aborted, invalid, isPastLimit, NumInfoError } from './error.js';
import {
  connectionFailed,
  failureOf,
  refusalOf,
  silenceOf,
  timedOut,
  type Failure,
} from './failures.js';
import { toJson, withBigints } from './json.js';
import { backoffMs, newIdempotencyKey, sleep, startTimer } from './retry.js';
import type {
  ApiRequest,
  CallOptions,
  ClientOptions,
  CounterWriteOptions,
  FollowOptions,
  WriteOptions,
} from './types.js';

export interface SendOptions extends FollowOptions {
  /** A POST that changes nothing. */
  isRead?: boolean;
  /** How long the service is asked to wait. It adds to both time limits. */
  waitMs?: number;
  /** By `performance.now()`. */
  until?: number;
  /** Whether an earlier send of the request may have been applied. */
  inDoubt?: boolean;
}

const MAX_BODY_BYTES = 2 ** 20;

/** A shorter attempt would hardly be answered, and could only leave a write in doubt. */
const LEAST_ATTEMPT_MS = 50;

/** The service gives a repeat its first answer, so after these no earlier attempt was applied. */
const DECISIONS = new Set([
  ...['not_found', 'key_exists', 'out_of_bounds', 'overflow', 'condition_failed'],
  ...['precondition_failed', 'lock_held', 'lock_not_held'],
]);

/** A write that the service applies once, however often it is sent. */
export function keyed(
  method: ApiRequest['method'],
  path: string,
  fields?: object,
  { idempotencyKey = newIdempotencyKey(), ifMatch, ifNoneMatch }: CounterWriteOptions = {},
): ApiRequest {
  const body = fields === undefined ? undefined : toJson(fields);
  return { method, path, body, idempotencyKey, ifMatch, ifNoneMatch };
}

/** Sends requests, and is the one place that decides what is retried. */
export class Transport {
  readonly deadlineMs: number;
  readonly hasKey: boolean;
  readonly #attemptMs: number;
  readonly #silenceMs: number;
  readonly #base: string;
  readonly #authorization?: string;
  readonly #fetch: NonNullable<ClientOptions['fetch']>;

  constructor(options: ClientOptions) {
    this.deadlineMs = positive('deadlineMs', options.deadlineMs ?? 30_000);
    this.#attemptMs = positive('attemptMs', options.attemptMs ?? 10_000);
    this.#silenceMs = positive('silenceMs', options.silenceMs ?? 40_000);
    this.#base = baseOf(options.url);
    const apiKey = options.apiKey?.trim();
    this.hasKey = Boolean(apiKey);
    this.#authorization = apiKey ? `Bearer ${headerValue('apiKey', apiKey)}` : undefined;
    const { fetch: given } = options;
    // A browser's fetch refuses to be called as a method of anything else.
    this.#fetch = (url, init) => (given ?? fetch)(url, init);
  }

  get<Value>(path: string, { signal }: CallOptions = {}): Promise<Value> {
    return this.json({ method: 'GET', path }, { signal });
  }

  /** A write that the service cannot tell from its repeat. */
  unkeyed<Value>(request: ApiRequest, options: WriteOptions = {}): Promise<Value> {
    if (options.idempotencyKey !== undefined) {
      throw invalid('idempotencyKey', 'is not taken by this call');
    }
    return this.json(request, { signal: options.signal });
  }

  json<Value>(request: ApiRequest, options?: SendOptions): Promise<Value> {
    return this.send(request, options, readJson<Value>);
  }

  /** The body as it arrives. Only opening it is retried. */
  async *stream(
    request: ApiRequest,
    options: SendOptions & { type?: string },
  ): AsyncGenerator<Uint8Array<ArrayBuffer>, void> {
    const { signal, type = '' } = options;
    const reader = await this.send(request, options, async ({ body, headers }) => {
      const given = headers.get('content-type') ?? '';
      if (body && given.startsWith(type) && !given.startsWith('text/html')) {
        return (body as ReadableStream<Uint8Array<ArrayBuffer>>).getReader();
      }
      await body?.cancel();
      throw new SyntaxError(`Its type is "${given}".`);
    });
    const close = () => void reader.cancel().catch(() => undefined);
    signal?.addEventListener('abort', close);
    try {
      for (;;) {
        if (signal?.aborted) throw aborted(signal);
        const silence = { isOver: false };
        const timer = startTimer(this.#silenceMs, () => {
          silence.isOver = true;
          close();
        });
        const { value } = await reader
          .read()
          .catch((cause: unknown) => Promise.reject(connectionFailed(cause)))
          .finally(() => clearTimeout(timer));
        if (silence.isOver) throw timedOut(this.#silenceMs);
        if (value) yield value;
        else if (!signal?.aborted) return;
      }
    } finally {
      signal?.removeEventListener('abort', close);
      close();
    }
  }

  async send<Value>(
    request: ApiRequest,
    options: SendOptions = {},
    read: (response: Response) => Promise<Value>,
  ): Promise<Value> {
    const { signal, isRead = request.method === 'GET' } = options;
    const waitMs = Number(options.waitMs) > 0 ? Number(options.waitMs) : 0;
    const until = options.until ?? performance.now() + this.deadlineMs + waitMs;
    const init = this.#initOf(request);
    const isKeyed = request.idempotencyKey !== undefined;
    let mayHaveApplied = options.inDoubt ?? false;
    let error: NumInfoError | undefined;

    for (let failures = 1; !signal?.aborted; failures++) {
      const limitMs = Math.min(this.#attemptMs + waitMs, until - performance.now());
      if (limitMs <= 0) break;
      const outcome = await this.#attempt(request.path, init, limitMs, signal, read);
      if ('value' in outcome) return outcome.value;

      ({ error } = outcome);
      const isDecided = DECISIONS.has(error.code) || isPastLimit(error);
      if (isDecided) mayHaveApplied = false;
      else if (!isRead && !outcome.isHarmless) mayHaveApplied = true;

      const isSafe = isKeyed || !mayHaveApplied;
      const pauseMs = (outcome.retryAfterMs ?? 0) + backoffMs(failures);
      if (isDecided || !outcome.isPassing || !isSafe || signal?.aborted) break;
      if (performance.now() + pauseMs + LEAST_ATTEMPT_MS > until) break;
      options.onRetry?.(error);
      await sleep(pauseMs, signal);
    }
    if (signal?.aborted) throw aborted(signal, { mayHaveApplied, request });
    throw NumInfoError.from(error ?? timedOut(this.deadlineMs), { mayHaveApplied, request });
  }

  #initOf({ method, body, idempotencyKey, ifMatch, ifNoneMatch }: ApiRequest): RequestInit {
    if (body && body.length * 3 > MAX_BODY_BYTES && new Blob([body]).size > MAX_BODY_BYTES) {
      const detail = 'The body is over 1 MiB.';
      throw new NumInfoError({ status: 413, code: 'body_too_large', detail });
    }
    const headers: Record<string, string> = {};
    if (this.#authorization) headers.authorization = this.#authorization;
    if (body !== undefined) headers['content-type'] = 'application/json';
    if (idempotencyKey !== undefined) {
      headers['idempotency-key'] = headerValue('idempotencyKey', idempotencyKey);
    }
    if (ifMatch !== undefined) headers['if-match'] = headerValue('ifMatch', ifMatch);
    if (ifNoneMatch !== undefined) {
      headers['if-none-match'] = headerValue('ifNoneMatch', ifNoneMatch);
    }
    // A redirect would turn a POST into a GET, whose answer would pass for that of the write.
    return { method, headers, body, redirect: 'manual' };
  }

  async #attempt<Value>(
    path: string,
    init: RequestInit,
    limitMs: number,
    signal: AbortSignal | undefined,
    read: (response: Response) => Promise<Value>,
  ): Promise<{ value: Value } | Failure> {
    const attempt = new AbortController();
    const abort = () => attempt.abort();
    const timer = startTimer(limitMs, abort);
    signal?.addEventListener('abort', abort);
    try {
      const response = await this.#fetch(this.#base + path, { ...init, signal: attempt.signal });
      return response.ok ? { value: await read(response) } : await refusalOf(response);
    } catch (cause) {
      return attempt.signal.aborted ? silenceOf(limitMs) : failureOf(cause);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    }
  }
}

export async function readJson<Value>(response: Response): Promise<Value> {
  const text = await response.text();
  return (response.status === 204 ? undefined : withBigints(JSON.parse(text))) as Value;
}

/** Reads a list that has an item for each caller. A short one must not pass for absences. */
export function readList<Item>(name: string, count: number) {
  return async (response: Response): Promise<Item[]> => {
    const list = (await readJson<Record<string, Item[]> | null | undefined>(response))?.[name];
    if (list?.length !== count) throw new SyntaxError(`It lacks ${count} ${name}.`);
    return list;
  };
}

function baseOf(given: string | URL): string {
  const { location } = globalThis as { location?: { href: string } };
  const url = given ? URL.parse(String(given), location?.href) : null;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    throw invalid('url', 'must be an http or https URL, with no credentials and no query');
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
}

/** As UTF-8. `fetch` would report a bad header as it does a broken connection. */
function headerValue(field: string, value: string): string {
  const isText = typeof value === 'string' && value.length <= 4096 && value.isWellFormed();
  if (!isText || !value.trim() || /\p{Cc}/u.test(value)) {
    throw invalid(field, 'must be short text with no control character, and not empty');
  }
  return String.fromCharCode(...new TextEncoder().encode(value));
}

export function positive(field: string, value: number): number {
  if (typeof value === 'number' && value > 0) return value;
  throw invalid(field, 'must be a number above 0');
}
