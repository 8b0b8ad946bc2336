import { STATUS_CODES } from 'node:http';
import { applyDecorators, HttpCode, type Type } from '@nestjs/common';
import {
  ApiBody,
  ApiExtraModels,
  ApiOperation,
  ApiProperty,
  ApiQuery,
  ApiResponse,
  getSchemaPath,
} from '@nestjs/swagger';
import { RequireScope } from '../access/index.js';
import { PROBLEM_STATUS, type ProblemCode } from '../common/index.js';
import type { Scope } from '../config/index.js';
import { INT64_FORMATS } from './json.js';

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
  @fact('string', "Finds a 5xx in the service's log.") request_id?: string;
}

type Meanings = Partial<Record<ProblemCode, string>>;

export interface OperationOptions {
  summary: string;
  description?: string;
  scope: Scope;
  query?: Type;
  body?: Type;
  /** Bodies to try, by title. The first is filled in. */
  examples?: Record<string, object>;
  /** Whether the answer holds 64-bit values, and so the route takes `?int64=string`. */
  int64?: boolean;
  status?: number;
  returns?: Type;
  /** What each of the route's own errors means. */
  errors?: Meanings;
}

const EVERY_ROUTE: Meanings = {
  invalid_request: 'the field that `detail` names is wrong or unknown',
  unauthorized: 'the API key is missing or wrong',
  forbidden: "the key's scope is too narrow",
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
  const samples = Object.entries(examples).map(([title, value]) => [title, { value }] as const);
  return applyDecorators(
    RequireScope(scope),
    HttpCode(status),
    ApiOperation({ summary, description }),
    ApiResponse({ status, description: 'Done.', type: options.returns }),
    ...(query ? [ApiQuery({ type: query })] : []),
    ...(options.int64 ? [INT64_QUERY] : []),
    ...(body ? [ApiBody({ type: body, examples: Object.fromEntries(samples) })] : []),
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
