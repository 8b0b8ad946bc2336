import type { components } from './openapi.js';
import type { ApiRequest } from './request.js';

type ServiceCode =
  | 'invalid_request'
  | 'unauthorized'
  | 'forbidden'
  | 'not_found'
  | 'key_exists'
  | 'out_of_bounds'
  | 'overflow'
  | 'condition_failed'
  | 'lock_held'
  | 'lock_not_held'
  | 'pruned'
  | 'precondition_failed'
  | 'body_too_large'
  | 'idempotency_mismatch'
  | 'rate_limited'
  | 'internal'
  | 'unavailable'
  | 'not_applied'
  | 'outcome_unknown';

/** The service has rarer codes too. */
export type ErrorCode =
  | ServiceCode
  | 'connection_failed'
  | 'timeout'
  | 'aborted'
  | 'bad_response'
  | (string & Record<never, never>);

export type Problem = Partial<components['schemas']['ProblemDetails']> & {
  code: ErrorCode;
  detail: string;
  name?: string;
};

interface Circumstances {
  cause?: unknown;
  mayHaveApplied?: boolean;
  request?: ApiRequest;
}

/** Every failure of a call. Branch on `code`, and show `message` to people. */
export class NumInfoError extends Error {
  override readonly name = 'NumInfoError';
  readonly code: ErrorCode;
  /** False if the call is certain to have changed nothing. */
  readonly mayHaveApplied: boolean;
  declare readonly status?: number;
  /** The input that is wrong. */
  declare readonly field?: string;
  declare readonly info_key?: string;
  /** The name of the lock, limit or tally. */
  declare readonly subject?: string;
  /** The counter's value at a refusal, or null if it does not exist. */
  declare readonly current?: bigint | null;
  declare readonly operation_index?: number;
  declare readonly remaining?: number;
  declare readonly reset_ms?: number;
  declare readonly kept_from?: string;
  declare readonly request_id?: string;
  readonly #request?: ApiRequest;

  constructor(problem: Problem, { cause, mayHaveApplied = false, request }: Circumstances = {}) {
    const { type, title, detail, name, ...facts } = problem;
    super(detail, cause === undefined ? undefined : { cause });
    Object.assign(this, facts, name === undefined ? {} : { subject: name });
    this.code = problem.code;
    this.mayHaveApplied = mayHaveApplied;
    this.#request = mayHaveApplied && request?.idempotencyKey !== undefined ? request : undefined;
  }

  /**
   * For `resend`, where the write may have been applied and is safe to repeat. It is a getter to
   * stay out of logs: a batch holds the writes of other callers too.
   */
  get request(): ApiRequest | undefined {
    return this.#request;
  }

  /** The same failure, as it concerns one caller. */
  static from(error: NumInfoError, circumstances: Circumstances): NumInfoError {
    const { name, mayHaveApplied, cause, message, ...facts } = error;
    return new NumInfoError({ ...facts, detail: message }, { cause, ...circumstances });
  }
}

/** As the service would word it. */
export const invalid = (field: string, complaint: string) =>
  new NumInfoError({
    status: 400,
    code: 'invalid_request',
    detail: `${field} ${complaint}`,
    field,
  });

export const aborted = (signal: AbortSignal, circumstances?: Circumstances) =>
  new NumInfoError(
    { code: 'aborted', detail: 'The call was aborted.' },
    { cause: signal.reason, ...circumstances },
  );

export const hasCode = <Code extends ErrorCode>(
  error: unknown,
  code: Code,
): error is NumInfoError & { code: Code } => error instanceof NumInfoError && error.code === code;

/** The refusal of a named limit. The service's own limit on its callers has no name. */
export const isPastLimit = (error: unknown) =>
  hasCode(error, 'rate_limited') && error.subject !== undefined;

/** For `catch`, where what is missing is null. */
export function orNull(error: unknown): null {
  if (hasCode(error, 'not_found')) return null;
  throw error;
}
