/** Every stable error code, with its HTTP status. Other transports map from the status. */
export const PROBLEM_STATUS = {
  invalid_request: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  key_exists: 409,
  out_of_bounds: 409,
  overflow: 409,
  condition_failed: 409,
  lock_held: 409,
  lock_not_held: 409,
  too_many_rules: 409,
  too_many_keys: 409,
  pruned: 410,
  precondition_failed: 412,
  body_too_large: 413,
  idempotency_mismatch: 422,
  rate_limited: 429,
  internal: 500,
  unavailable: 503,
  not_applied: 503,
  outcome_unknown: 503,
} as const;

export type ProblemCode = keyof typeof PROBLEM_STATUS;

/** An error that a caller is meant to see. `facts` become members of the problem body. */
export class Problem extends Error {
  override readonly name = 'Problem';

  constructor(
    readonly code: ProblemCode,
    detail: string,
    readonly facts: Readonly<Record<string, unknown>> = {},
    options?: ErrorOptions,
  ) {
    super(detail, options);
  }

  get status(): number {
    return PROBLEM_STATUS[this.code];
  }
}

export function invalid(field: string, complaint: string): Problem {
  return new Problem('invalid_request', `${field} ${complaint}`, { field });
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** A reason not to start that the operator can act on. It is shown without a stack trace. */
export class StartError extends Error {}
