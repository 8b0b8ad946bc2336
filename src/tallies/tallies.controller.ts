import { Controller, Delete, Get, Post, Put, Req, Res } from '@nestjs/common';
import { ApiExtraModels, ApiParam, ApiResponse, ApiTags } from '@nestjs/swagger';
import type { FastifyReply as Reply, FastifyRequest } from 'fastify';
import { Problem } from '#cache';
import { ConfinedBy, Confining } from '../access/index.js';
import { callerOf, jsonViewOf, Operation, refuseBody } from '../http/index.js';
import { TalliesService } from './tallies.service.js';
import * as dto from './tally.dto.js';

type Request = FastifyRequest & { params: { name: string }; body: object };

const NAME_PARAM = ApiParam({ name: 'name', type: String, example: 'online' });
const NOT_FOUND = { not_found: 'there is no such tally, or it has expired' };
/** No Idempotency-Key: a tally would apply a repeat again. */
const WRITE = { scope: 'write', honours: [] } as const;
const WRITE_FAILURES = {
  not_applied: 'Redis is down or full, and nothing was changed',
  outcome_unknown: 'Redis did not answer, and the write may have been applied',
};

@ApiTags('Tallies')
@ApiExtraModels(...Object.values(dto.OPERATIONS))
@ConfinedBy('name')
@Controller('v1/tallies')
export class TalliesController {
  constructor(private readonly tallies: TalliesService) {}

  @Put(':name')
  @NAME_PARAM
  @ApiResponse({ status: 201, description: 'Created.', type: dto.Tally })
  @Operation({
    summary: 'Set a tally',
    ...WRITE,
    int64: true,
    body: dto.SetTallyDto,
    examples: {
      'For ten minutes': { value: 10, ttl_ms: 600_000 },
      'Only if absent': { value: 1, ttl_ms: 600_000, if_absent: true },
    },
    returns: dto.Tally,
    errors: { condition_failed: 'the tally exists; `current` is its value', ...WRITE_FAILURES },
  })
  set(@Req() { params, body }: Request, @Res() reply: Reply) {
    return answer(reply, async () => {
      const { value, ttl_ms, created } = await this.tallies.set(params.name, body);
      void reply.status(created ? 201 : 200);
      return { value, ttl_ms };
    });
  }

  @Post(':name/add')
  @NAME_PARAM
  @Operation({
    summary: 'Add to a tally',
    description: 'Adds the sum in one Lua script. A missing tally starts at 0.',
    ...WRITE,
    int64: true,
    body: dto.AddTallyDto,
    examples: { 'Add six': { amounts: [1, 2, 3], ttl_ms: 600_000 } },
    returns: dto.Tally,
    errors: { overflow: 'the sum or the result would not fit in 64 bits', ...WRITE_FAILURES },
  })
  add(@Req() { params, body }: Request, @Res() reply: Reply) {
    return answer(reply, () => this.tallies.add(params.name, body));
  }

  @Get(':name')
  @NAME_PARAM
  @Operation({
    summary: 'Read a tally',
    scope: 'read',
    int64: true,
    returns: dto.Tally,
    errors: { ...NOT_FOUND, unavailable: 'Redis is down' },
  })
  get(@Req() { params }: Request, @Res() reply: Reply) {
    return answer(reply, async () => (await this.tallies.get(params.name)) ?? missing(params.name));
  }

  @Post()
  @Confining()
  @Operation({
    summary: 'Run a batch',
    description:
      'One MULTI/EXEC. A malformed batch runs nothing; an operation that fails leaves the others applied. On Redis Cluster all names must share a tag in braces.',
    ...WRITE,
    int64: true,
    body: dto.TallyBatchDto,
    examples: {
      'Count a visit': {
        operations: [
          { op: 'add', name: '{site}:visits', amounts: [1], ttl_ms: 600_000 },
          { op: 'add', name: '{site}:visits:mobile', amounts: [1], ttl_ms: 600_000 },
        ],
      },
    },
    returns: dto.TallyResults,
    errors: { unavailable: 'Redis is down, and the batch only reads', ...WRITE_FAILURES },
  })
  batch(@Req() { body }: Request, @Res() reply: Reply) {
    return answer(reply, () => this.tallies.batch(body, callerOf(reply.request)?.reach));
  }

  @Delete(':name')
  @NAME_PARAM
  @Operation({
    summary: 'Delete a tally',
    ...WRITE,
    status: 204,
    errors: { ...NOT_FOUND, ...WRITE_FAILURES },
  })
  async delete(@Req() { params, body }: Request): Promise<void> {
    refuseBody(body);
    if (!(await this.tallies.delete(params.name))) missing(params.name);
  }
}

function missing(name: string): never {
  throw new Problem('not_found', `No tally has the name "${name}".`, { name });
}

/** Refuses what is wrong with the request before any work is done. */
async function answer(reply: Reply, work: () => Promise<object>): Promise<void> {
  const { request } = reply;
  const view = jsonViewOf(request);
  const body = view.render(await work());
  void reply.type(view.type).header('cache-control', 'no-store').send(body);
}
