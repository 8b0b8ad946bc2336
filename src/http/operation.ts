import { STATUS_CODES } from 'node:http';
import {
  applyDecorators,
  HttpCode,
  SetMetadata,
  type ExecutionContext,
  type Type,
} from '@nestjs/common';
import {
  ApiBody,
  ApiExtraModels,
  ApiHeader,
  ApiOperation,
  ApiProperty,
  ApiQuery,
  ApiResponse,
  getSchemaPath,
} from '@nestjs/swagger';
import { PROBLEM_STATUS, type ProblemCode } from '#cache';
import { declaredScope, RequireScope } from '../access/index.js';
import type { Scope } from '../config/index.js';
import type { Condition } from './conditions.js';
import { INT64_FORMATS } from './json.js';
import { isRead } from './server/connection.js';

const fact = (type: 'string' | 'integer', description: string, nullable?: true) =>
  ApiProperty({ type, description, nullable, required: false });

/** RFC 9457. */
class ProblemDetails {
  @ApiProperty({ example: 'about:blank' }) type!: string;
  @ApiProperty({ example: 'Not Found' }) title!: string;
  @ApiProperty({ type: 'integer', example: 404 }) status!: number;
  @ApiProperty({ description: 'Stable; branch on this.', example: 'not_found' }) code!: string;
  @ApiProperty({ description: 'The cause, for people.' }) detail!: string;
  @fact('string', 'The input that is wrong.') field?: string;
  @fact('string', 'The counter that the refusal is about.') info_key?: string;
  @fact('integer', 'Its value when a bound or a condition failed; null if absent.', true)
  current?: bigint | null;

  @fact('integer', 'The operation that failed a transaction, from 0.') operation_index?: number;
  @fact('integer', 'What is left of a rate limit.') remaining?: number;
  @fact('integer', 'Until the rate limit starts afresh.') reset_ms?: number;
  @fact('string', 'The time from which history is whole.') kept_from?: string;
  @fact('string', "Finds a 5xx in the service's log.") request_id?: string;
}

type Meanings = Partial<Record<ProblemCode, string>>;

/** For the `errors` of a write that is safe to repeat. */
export const WRITE_FAILURES = {
  not_applied: 'nothing was changed; retry',
  outcome_unknown: 'the database did not confirm the change; retry',
} satisfies Meanings;

export interface OperationOptions {
  summary: string;
  description?: string;
  scope: Scope;
  /** Without it, a query parameter is refused. */
  query?: Type | 'ignored';
  body?: Type;
  isBodyOptional?: boolean;
  /** Bodies to try, by title. The first is filled in. */
  examples?: Record<string, object>;
  /** Whether the answer holds 64-bit values, and so the route takes `?int64=string`. */
  int64?: boolean;
  status?: number;
  returns?: Type;
  /** What each of the route's own errors means. */
  errors?: Meanings;
  /**
   * The headers that the handler acts on. A request with another of them is refused. A route of
   * scope `write` must honour Idempotency-Key unless it says otherwise here.
   */
  honours?: readonly Condition[];
}

type Declared = { honours: readonly Condition[]; takesQuery: boolean };
const OPERATION = Symbol('operation');

/** A read changes nothing when it is repeated, and its full answer is right whatever is cached. */
const HARMLESS_ON_READS = ['Idempotency-Key', 'If-None-Match'] as const;

const HEADER_MEANINGS: Record<Condition, string> = {
  'Idempotency-Key': 'A repeat with the same key gets the first answer and changes nothing.',
  'If-Match': 'Refuse unless the counter, or the answer of a read, still has this ETag.',
  'If-None-Match': 'Refuse if the counter has this ETag or, with `*`, if it exists.',
};

/** What a route takes. Undefined where it has no `@Operation`, such as a module's own. */
export function operationOf(context: ExecutionContext) {
  const declared = Reflect.getMetadata(OPERATION, context.getHandler()) as Declared | undefined;
  const reads = declaredScope(context) === 'read' || isRead(context.getArgByIndex(0));
  return declared && reads
    ? { ...declared, honours: [...declared.honours, ...HARMLESS_ON_READS] }
    : declared;
}

const EVERY_ROUTE: Meanings = {
  invalid_request: 'the field that `detail` names is wrong or unknown',
  unauthorized: 'the API key is missing or wrong',
  forbidden: "the key's scope is too narrow, or this is outside its prefixes",
  rate_limited: 'too many requests; wait for `Retry-After`',
};

const INT64_QUERY = ApiQuery({
  name: 'int64',
  required: false,
  description: '`string` returns 64-bit values as strings, which JavaScript cannot round.',
  schema: INT64_FORMATS.schema as object,
});

/** A route's scope, its status and all that Swagger shows of it. */
export function Operation(options: OperationOptions) {
  const { summary, description, scope, query, body, examples = {}, status = 200 } = options;
  const { honours = scope === 'write' ? (['Idempotency-Key'] as const) : [] } = options;
  const samples = Object.entries(examples).map(([title, value]) => [title, { value }] as const);
  return applyDecorators(
    RequireScope(scope),
    SetMetadata(OPERATION, { honours, takesQuery: query !== undefined } satisfies Declared),
    HttpCode(status),
    ApiOperation({ summary, description }),
    ApiResponse({ status, description: 'Done.', type: options.returns }),
    ...(typeof query === 'function' ? [ApiQuery({ type: query })] : []),
    ...honours.map((name) => ApiHeader({ name, description: HEADER_MEANINGS[name] })),
    ...(options.int64 ? [INT64_QUERY] : []),
    ...(body
      ? [
          ApiBody({
            type: body,
            required: !options.isBodyOptional,
            examples: Object.fromEntries(samples),
          }),
        ]
      : []),
    ApiExtraModels(ProblemDetails),
    ...errorResponses({
      ...EVERY_ROUTE,
      ...(body && { body_too_large: 'the body is over 1 MB' }),
      ...options.errors,
    }),
  );
}

function errorResponses(meanings: Meanings) {
  const codes = Object.keys(meanings) as ProblemCode[];
  const schema = { $ref: getSchemaPath(ProblemDetails) };
  return [...new Set(codes.map((code) => PROBLEM_STATUS[code]))].map((status) => {
    const own = codes.filter((code) => PROBLEM_STATUS[code] === status);
    const description = own.map((code) => `\`${code}\`: ${String(meanings[code])}.`).join('\n\n');
    const title = STATUS_CODES[status];
    const example = { type: 'about:blank', title, status, code: own[0], detail: '…' };
    const content = { 'application/problem+json': { schema, example } };
    return ApiResponse({ status, description, content });
  });
}
