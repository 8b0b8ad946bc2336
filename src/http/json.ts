import { createParamDecorator } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import {
  checked,
  digest,
  fieldsOf,
  invalid,
  oneOf,
  toJson,
  toQuotedJson,
} from '../common/index.js';

/** A way to write a value as a response body. */
export interface View {
  readonly type: string;
  readonly headers?: Readonly<Record<string, string>>;
  render(value: unknown): string;
}

export interface Representation {
  readonly view: View;
  readonly body: string;
  readonly length: string;
  readonly etag: string;
}

const JSON_TYPE = 'application/json; charset=utf-8';
const EXACT: View = { type: JSON_TYPE, render: toJson };
const QUOTED: View = { type: JSON_TYPE, render: toQuotedJson };

export const INT64_FORMATS = oneOf(['number', 'string']);

/** Bare numbers, or strings after `?int64=string`. */
export function jsonViewOf({ query }: Pick<FastifyRequest, 'query'>): View {
  const { int64 = 'number' } = query as { int64?: unknown };
  return checked(INT64_FORMATS, 'int64', int64) === 'string' ? QUOTED : EXACT;
}

/** The ETag is the digest of the exact JSON, so that either spelling of a value can be matched. */
export function represent(value: unknown, view: View): Representation {
  const body = view.render(value);
  const etag = `"${digest(view === QUOTED ? toJson(value) : body)}"`;
  return { view, body, length: String(Buffer.byteLength(body)), etag };
}

/** The query parameters other than `int64`, for a service to validate. */
export const Filters = createParamDecorator((_: unknown, context) =>
  filtersOf(context.getArgByIndex<FastifyRequest>(0)),
);

function filtersOf({ query }: Pick<FastifyRequest, 'query'>): object {
  const filters = { ...(query as Record<string, unknown>) };
  delete filters.int64;
  return filters;
}

/** For a route that takes no query parameter but `int64`. */
export function refuseFilters(filters: object): void {
  for (const name in filters) {
    if (name !== 'int64')
      throw invalid(name.slice(0, 100), 'is not a query parameter of this route');
  }
}

/** For a route that takes no body: a field in one may be a condition that would go unmet. */
export function refuseBody(body: unknown): void {
  const [name] = Object.keys(fieldsOf(body, ''));
  if (name !== undefined)
    throw invalid(name.slice(0, 100), 'is not known: this route takes no body');
}
