import { finished, type Readable } from 'node:stream';
import type { FastifyRequest } from 'fastify';
import { invalid, messageOf, Problem } from '#cache';
import { parseJson } from '../../common/index.js';
import { callerOf } from '../access.guard.js';
import { Budget } from './buffers.js';

export const MAX_BODY_BYTES = 2 ** 20;
/** What a Buffer takes beside its bytes. A client may send one byte at a time. */
const CHUNK_BYTES = 200;

const TOO_LARGE = new Problem('body_too_large', 'body must be at most 1 MB');
const CUT_OFF = invalid('body', 'was cut off');
const EVICTED = new Problem(
  'not_applied',
  'Too many request bodies are arriving at once; nothing was changed. Retry shortly.',
);

type Stop = (refusal?: Problem) => void;
const budgetOf = (megabytes: number) =>
  new Budget<Stop>(megabytes * 2 ** 20, (stop) => stop(EVICTED));

/** Two, so that anonymous callers cannot evict the others. */
const UNFINISHED = { known: budgetOf(48), anonymous: budgetOf(16) };

export function readBody(request: FastifyRequest, payload: Readable): Promise<Buffer> {
  const { bodyLimit } = request.routeOptions;
  const declared = Number(request.headers['content-length']);
  if (declared > bodyLimit) return Promise.reject(TOO_LARGE);
  const caller = callerOf(request);
  const budget = caller && !caller.guest ? UNFINISHED.known : UNFINISHED.anonymous;

  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let length = 0;
    const take = (chunk: Buffer) => {
      chunks.push(chunk);
      length += chunk.length;
      if (length > bodyLimit) stop(TOO_LARGE);
      // A body that has all come is about to be let go. A place in a long-lived map, however
      // brief, would keep its whole request until a full garbage collection.
      else if (length !== declared) budget.add(stop, chunk.length + CHUNK_BYTES);
    };
    const stop: Stop = (refusal) => {
      payload.off('data', take);
      budget.release(stop);
      const taken = chunks.splice(0);
      if (refusal) reject(refusal);
      else resolve(Buffer.concat(taken));
    };
    finished(payload.on('data', take), (error) => stop(error ? CUT_OFF : undefined));
  });
}

/** No fields: blank, a browser's empty FormData, or the `ping` of a link. */
const EMPTY = /^(\s*|--[\w-]+--\s*|PING)$/;

/** What clients send by mistake, known by its first bytes since `curl -d` calls JSON a form. */
const MISTAKES: [start: RegExp, cause: string][] = [
  // eslint-disable-next-line no-control-regex -- the first bytes of gzip
  [/^\x1f\x8b/, 'it is compressed with gzip'],
  [/^--[\w-]+\r\n/, 'it is multipart form data'],
  [/^[\w.%[\]-]+=/, 'it holds form fields; send {"name":1} for name=1'],
];

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function parseBody(bytes: Buffer): unknown {
  try {
    const text = utf8.decode(bytes);
    return EMPTY.test(text) ? {} : parseJson(text);
  } catch (error) {
    throw invalid('body', `must be JSON in UTF-8: ${causeOf(error, bytes)}`);
  }
}

function causeOf(error: unknown, bytes: Buffer): string {
  if (error instanceof RangeError) return 'it is nested too deeply';
  const head = bytes.toString('latin1', 0, 200);
  return MISTAKES.find(([start]) => start.test(head))?.[1] ?? messageOf(error).slice(0, 200);
}
