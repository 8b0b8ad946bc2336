import { applyDecorators, UseInterceptors } from '@nestjs/common';
import { ApiParam, ApiProduces, ApiResponse } from '@nestjs/swagger';
import { Confining, Public } from '../../access/index.js';
import { Operation, type OperationOptions, type View } from '../../http/index.js';
import { NumInfo } from '../num-info.entity.js';
import { CachedReadInterceptor, ReadView } from './cached-read.interceptor.js';

type Options = Omit<OperationOptions, 'scope'> & Partial<OperationOptions>;

export const KEY_PARAM = ApiParam({ name: 'key', type: String, example: 'post:7:likes' });
export const ID_PARAM = ApiParam({ name: 'id', type: 'integer', example: 1 });

export const NOT_FOUND = { not_found: 'there is no such counter' };
export const KEY_EXISTS = { key_exists: 'another counter has the key' };
const UNAVAILABLE = { unavailable: 'a fresh value cannot be given now; retry' };
export const PAST_RULE = { out_of_bounds: "the value would pass a bound of its prefix's rule" };
export const OUT_OF_BOUNDS = {
  out_of_bounds: 'the result would pass `min` or `max`, given or stored; `current` is the value',
  overflow: 'the result would not fit in 64 bits',
};

export const PrivateReadRoute = (options: Options, view?: View) =>
  applyDecorators(
    Confining(),
    ReadView({ view }),
    UseInterceptors(CachedReadInterceptor),
    Operation({
      scope: 'read',
      int64: true,
      returns: NumInfo,
      honours: ['If-Match'],
      ...options,
      errors: { ...options.errors, ...UNAVAILABLE },
    }),
    ApiResponse({ status: 304, description: 'The ETag in If-None-Match still holds.' }),
  );

/** A read that guests may make too, under the public prefixes. */
export const ReadRoute = (options: Options, view?: View) =>
  applyDecorators(Public(), PrivateReadRoute(options, view));

export const WatchRoute = (options: Options) =>
  applyDecorators(
    Public(),
    Confining(),
    ApiProduces('text/event-stream'),
    Operation({
      description:
        'Server-sent events: each counter now, then its latest value after changes. A missing counter is an `absent` event. The stream does not end: Swagger UI shows its first 3 s, and `curl -N` follows it. One that cannot be served now ends at once, and `retry:` says when to come back.',
      scope: 'read',
      int64: true,
      returns: String,
      ...options,
    }),
  );

export const WriteRoute = (options: Options) =>
  applyDecorators(
    Confining(),
    Operation({
      scope: 'write',
      int64: true,
      returns: NumInfo,
      honours: ['Idempotency-Key'],
      ...options,
      errors: {
        ...options.errors,
        idempotency_mismatch: 'the Idempotency-Key was used for another request',
        not_applied: 'nothing was changed; retry',
        outcome_unknown: 'the write may have been applied; retry with the same Idempotency-Key',
      },
    }),
  );

/** A write to one counter that may already exist. */
export const ConditionalRoute = (options: Options) =>
  WriteRoute({
    honours: ['Idempotency-Key', 'If-Match', 'If-None-Match'],
    ...options,
    errors: { ...options.errors, precondition_failed: 'If-Match or If-None-Match does not hold' },
  });
