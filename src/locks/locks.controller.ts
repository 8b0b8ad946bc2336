import { Controller, Post, Req, Res } from '@nestjs/common';
import { ApiParam, ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Problem } from '../common/index.js';
import { idempotencyKeyOf, Operation, refuseFilters } from '../http/index.js';
import { AcquireDto, ExtendDto, Grant, ReleaseDto } from './lock.dto.js';
import { LocksService, type LockOptions } from './locks.service.js';

type Request = FastifyRequest & { params: { name: string }; body: object; query: object };

const NAME_PARAM = ApiParam({ name: 'name', type: String, example: 'nightly-report' });
const TOKEN = 'the token from acquiring';
const FAILURES = {
  not_applied: 'nothing was changed; retry',
  outcome_unknown: 'the database did not confirm the change; retry',
};
const HOLDER_ERRORS = { lock_not_held: 'the token is wrong, or the lock has expired', ...FAILURES };

const retryOptions = (reply: FastifyReply): LockOptions => ({
  idempotencyKey: idempotencyKeyOf(reply.request.headers),
  onReplay: () => void reply.header('idempotent-replayed', 'true'),
});

@ApiTags('Locks')
@Controller('v1/locks')
export class LocksController {
  constructor(private readonly locks: LocksService) {}

  @Post(':name')
  @NAME_PARAM
  @Operation({
    summary: 'Acquire a lock',
    description: 'There is never a second holder, whatever happens to Redis.',
    scope: 'write',
    status: 201,
    body: AcquireDto,
    examples: {
      'For a minute': { ttl_ms: 60_000 },
      'Wait up to five seconds': { ttl_ms: 60_000, wait_ms: 5000 },
    },
    returns: Grant,
    errors: { lock_held: 'someone holds the lock', ...FAILURES },
  })
  acquire(
    @Req() { params, body, query, socket }: Request,
    @Res({ passthrough: true }) reply: FastifyReply,
  ) {
    refuseFilters(query);
    // A client that has hung up could never release the lock.
    const gone = new AbortController();
    const hangUp = () => gone.abort(new Problem('not_applied', 'The client hung up.'));
    if (socket.readableEnded || socket.destroyed) hangUp();
    socket.on('end', hangUp).on('close', hangUp);
    return this.locks
      .acquire(params.name, body, gone.signal, retryOptions(reply))
      .finally(() => socket.off('end', hangUp).off('close', hangUp));
  }

  @Post(':name/extend')
  @NAME_PARAM
  @Operation({
    summary: 'Extend a lock',
    scope: 'write',
    body: ExtendDto,
    examples: { 'Another minute': { token: TOKEN, ttl_ms: 60_000 } },
    errors: HOLDER_ERRORS,
  })
  async extend(
    @Req() { params, body, query }: Request,
    @Res({ passthrough: true }) reply: FastifyReply,
  ) {
    refuseFilters(query);
    await this.locks.extend(params.name, body, retryOptions(reply));
    return {};
  }

  @Post(':name/release')
  @NAME_PARAM
  @Operation({
    summary: 'Release a lock',
    scope: 'write',
    body: ReleaseDto,
    examples: { Release: { token: TOKEN } },
    errors: HOLDER_ERRORS,
  })
  async release(
    @Req() { params, body, query }: Request,
    @Res({ passthrough: true }) reply: FastifyReply,
  ) {
    refuseFilters(query);
    await this.locks.release(params.name, body, retryOptions(reply));
    return {};
  }
}
