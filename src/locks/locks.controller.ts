import { Controller, createParamDecorator, Post, Req } from '@nestjs/common';
import { ApiParam, ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Problem } from '#cache';
import { ConfinedBy, revoked } from '../access/index.js';
import { callerOf, idempotencyKeyOf, Operation, WRITE_FAILURES } from '../http/index.js';
import { AcquireDto, ExtendDto, Grant, ReleaseDto } from './lock.dto.js';
import { LocksService, type LockOptions } from './locks.service.js';

type Request = FastifyRequest & { params: { name: string }; body: object };

const NAME_PARAM = ApiParam({ name: 'name', type: String, example: 'nightly-report' });
/** Swagger UI puts the real one in its place: see `requestInterceptor`. */
const TOKEN = 'the token from acquiring';
const HOLDER_ERRORS = {
  lock_not_held: 'the token is wrong, or the lock has expired',
  ...WRITE_FAILURES,
};

const Retries = createParamDecorator((_: unknown, context): LockOptions => {
  const [request, reply] = context.getArgs<[FastifyRequest, FastifyReply]>();

  const onReplay = () => void reply.header('idempotent-replayed', 'true');
  return {
    idempotencyKey: idempotencyKeyOf(request.headers),
    space: callerOf(request)?.space,
    onReplay,
  };
});

@ApiTags('Locks')
@ConfinedBy('name')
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
    errors: { lock_held: 'someone holds the lock', ...WRITE_FAILURES },
  })
  acquire(@Req() request: Request, @Retries() retries: LockOptions) {
    const { params, body, socket } = request;
    // A client that has hung up could never release the lock.
    const gone = new AbortController();
    const hangUp = () => gone.abort(new Problem('not_applied', 'The client hung up.'));
    if (socket.readableEnded || socket.destroyed) hangUp();
    socket.on('end', hangUp).on('close', hangUp);
    const stopListening = callerOf(request)?.revocation?.listen(() => gone.abort(revoked()));
    return this.locks.acquire(params.name, body, gone.signal, retries).finally(() => {
      socket.off('end', hangUp).off('close', hangUp);
      stopListening?.();
    });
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
  async extend(@Req() { params, body }: Request, @Retries() retries: LockOptions) {
    await this.locks.extend(params.name, body, retries);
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
  async release(@Req() { params, body }: Request, @Retries() retries: LockOptions) {
    await this.locks.release(params.name, body, retries);
    return {};
  }
}
