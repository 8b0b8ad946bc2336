import { NumInfoError, type Problem } from './error.js';
import { withBigints } from './json.js';
import { retryAfterMs } from './retry.js';

/** What one failed attempt shows. */
export interface Failure {
  error: NumInfoError;
  /** Whether another attempt might do better. */
  isPassing: boolean;
  /** Whether this attempt is certain to have changed nothing. */
  isHarmless: boolean;
  retryAfterMs?: number;
}

/** How Node says that there was no connection. Browsers do not tell. */
const NOT_SENT = new Set(['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT']);

/** Of what `fetch`, or the reading of an answer, has thrown. */
export function failureOf(cause: unknown): Failure {
  if (cause instanceof SyntaxError) {
    const detail = `The answer is not NumInfo's. ${cause.message}`;
    const error = new NumInfoError({ code: 'bad_response', detail }, { cause });
    return { error, isPassing: false, isHarmless: false };
  }
  const isHarmless = NOT_SENT.has(reasonOf(cause)?.code ?? '');
  return { error: connectionFailed(cause), isPassing: true, isHarmless };
}

export const silenceOf = (ms: number): Failure => ({
  error: timedOut(ms),
  isPassing: true,
  isHarmless: false,
});

export async function refusalOf(response: Response): Promise<Failure> {
  const { status, headers } = response;
  const text = await response.text();
  const problem: Problem = headers.get('content-type')?.startsWith('application/problem+json')
    ? withBigints(JSON.parse(text) as Problem)
    : { status, code: 'bad_response', detail: strangerOf(response) };
  // A wrong `url` must not pass for a counter that does not exist.
  if (problem.code === 'not_found' && /^Cannot [A-Z]+ \//.test(problem.detail)) {
    problem.code = 'bad_response';
    problem.detail += '. Check `url`, and that the service is as new as this client.';
  }
  return {
    error: new NumInfoError(problem),
    isPassing: status >= 500 || status === 408 || status === 429,
    isHarmless: (status >= 400 && status < 500) || problem.code === 'not_applied',
    retryAfterMs: retryAfterMs(headers.get('retry-after')),
  };
}

/** A browser shows a redirect as status 0. */
const strangerOf = ({ status }: Response) =>
  status < 400
    ? 'The answer is a redirect, which is not followed. Give the final address as `url`.'
    : `Something other than NumInfo, such as a proxy, answered with status ${status}.`;

export const timedOut = (ms: number) =>
  new NumInfoError({ code: 'timeout', detail: `No answer came within ${Math.round(ms)} ms.` });

type Reason = { code?: string; message?: string; cause?: Reason } | undefined;

/** Node says only "fetch failed", and has the reason as the cause. */
const reasonOf = (error: unknown) => (error as Reason)?.cause ?? (error as Reason);

export function connectionFailed(cause: unknown): NumInfoError {
  const reason = reasonOf(cause);
  const detail = `The connection failed: ${reason?.message || (reason?.code ?? String(cause))}`;
  return new NumInfoError({ code: 'connection_failed', detail }, { cause });
}
