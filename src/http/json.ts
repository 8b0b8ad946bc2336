import { parse as parseQuery } from 'node:querystring';
import { createParamDecorator } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { digest, invalid } from '#cache';
import { checked, fieldsOf, oneOf, toJson, toQuotedJson } from '../common/index.js';

/** A way to write a value as a response body. */
export interface View {
  readonly type: string;
  readonly headers?: Readonly<Record<string, string>>;
  render(value: unknown): string;
}

export interface Representation {
  /** Absent for a body that a module has made itself. */
  readonly view?: View;
  readonly body: string | Buffer;
  readonly length: string;
  readonly etag: string;
}

const JSON_TYPE = 'application/json; charset=utf-8';
const EXACT: View = { type: JSON_TYPE, render: toJson };
const QUOTED: View = { type: JSON_TYPE, render: toQuotedJson };

export const INT64_FORMATS = oneOf(['number', 'string']);

/** Bare numbers, or strings after `?int64=string`. */
export function jsonViewOf({ url }: { url?: string }): View {
  return checked(INT64_FORMATS, 'int64', int64FormatOf(url)) === 'string' ? QUOTED : EXACT;
}

export function int64FormatOf(url = ''): unknown {
  const query = url.includes('int64')
    ? parseQuery(url.replace(/^[^?]*\??/, ''), '&', '=', { maxKeys: 0 })
    : {};
  return query.int64 ?? 'number';
}

/** The ETag is the digest of the exact JSON, so that either spelling of a value can be matched. */
export function represent(value: unknown, view: View): Representation {
  const body = view.render(value);
  const etag = `"${digest(view === QUOTED ? toJson(value) : body)}"`;
  return { view, body, length: String(Buffer.byteLength(body)), etag };
}

/** The query parameters other than `int64`, for a service to validate. */
export const Filters = createParamDecorator((_: unknown, context) => {
  const { int64, ...filters } = context.getArgByIndex<FastifyRequest>(0).query as Record<
    string,
    unknown
  >;
  return filters;
});

/** For a route that takes no body: a field in one may be a condition that would go unmet. */
export function refuseBody(body: unknown): void {
  const [name] = Object.keys(fieldsOf(body, ''));
  if (name !== undefined)
    throw invalid(name.slice(0, 100), 'is not known: this route takes no body');
}
