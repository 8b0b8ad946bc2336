import { applyDecorators } from '@nestjs/common';
import { ApiHeader, ApiParam, ApiResponse } from '@nestjs/swagger';
import { Public } from '../../access/index.js';
import { CachedQuery } from '../../cache/index.js';
import { Operation, type OperationOptions, type View } from '../../http/index.js';
import { NumInfo } from '../num-info.entity.js';

type Options = Omit<OperationOptions, 'scope'> & Partial<OperationOptions>;

export const KEY_PARAM = ApiParam({ name: 'key', type: String, example: 'post:7:likes' });
export const ID_PARAM = ApiParam({ name: 'id', type: 'integer', example: 1 });

export const NOT_FOUND = { not_found: 'there is no such counter' };
export const KEY_EXISTS = { key_exists: 'another counter has the key' };
export const UNAVAILABLE = { unavailable: 'a fresh value cannot be given now; retry' };
export const OUT_OF_BOUNDS = {
  out_of_bounds: 'the result would pass `min` or `max`; `current` is the value',
  overflow: 'the result would not fit in 64 bits',
};

export const ReadRoute = (options: Options, view?: View) =>
  applyDecorators(
    CachedQuery({ byUrl: true, view }),
    Public(),
    Operation({
      scope: 'read',
      int64: true,
      returns: NumInfo,
      ...options,
      errors: { ...options.errors, ...UNAVAILABLE },
    }),
    ApiResponse({ status: 304, description: 'The ETag in If-None-Match still holds.' }),
  );

export const WriteRoute = (options: Options) =>
  applyDecorators(
    Operation({
      scope: 'write',
      int64: true,
      returns: NumInfo,
      ...options,
      errors: {
        ...options.errors,
        idempotency_mismatch: 'the Idempotency-Key was used for another request',
        not_applied: 'nothing was changed; retry',
        outcome_unknown: 'the write may have been applied; retry with the same Idempotency-Key',
      },
    }),
    ApiHeader({
      name: 'Idempotency-Key',
      description: 'A repeat with the same key gets the first answer and changes nothing.',
    }),
  );

/** A write to one counter that may already exist. */
export const ConditionalRoute = (options: Options) =>
  applyDecorators(
    WriteRoute({
      ...options,
      errors: { ...options.errors, precondition_failed: 'If-Match no longer holds' },
    }),
    ApiHeader({ name: 'If-Match', description: 'Refuse unless the counter still has this ETag.' }),
  );
