import {
  Controller,
  createParamDecorator,
  Delete,
  Get,
  Param,
  Patch,
  Post,
  Put,
  Res,
} from '@nestjs/common';
import { ApiExtraModels, ApiProduces, ApiResponse, ApiTags } from '@nestjs/swagger';
import type { FastifyReply as Reply, FastifyRequest } from 'fastify';
import { Public } from '../access/index.js';
import {
  callerOf,
  Filters,
  idempotencyKeyOf,
  jsonViewOf,
  refuseBody,
  streamEvents,
} from '../http/index.js';
import { idOf, keyOf } from './keys.js';
import { NumInfo } from './num-info.entity.js';
import { NumInfoService } from './num-info.service.js';
import * as read from './read/read.dto.js';
import { BadgeDto, SVG } from './rest/badge.js';
import { FastPath } from './rest/fast-path.js';
import { GuestIncrements } from './rest/guest-increments.js';
import * as route from './rest/route-decorators.js';
import { BASE_PATH, writeResponse } from './rest/write-response.js';
import { commands, conditionsOf, type Command, type VersionConditions } from './write/commands.js';
import * as dto from './write/write.dto.js';

// A write sends its response. A read returns a query, which `CachedReadInterceptor` answers.
// Input goes on as it came: `commands` and `CounterQueries` validate it against the DTOs.
type Inputs = { id: string; key: string; body: object; when: VersionConditions };
const Sent = createParamDecorator((_: unknown, context) => {
  const { params, body, headers } = context.getArgByIndex<FastifyRequest>(0);
  return { ...(params as object), body, when: conditionsOf(headers) };
});

const UPDATE = {
  body: dto.UpdateDto,
  examples: {
    Rename: { name: 'Likes of post 7' },
    Reset: { info_num: 0, reason: 'A bot had voted' },
    'Expire in a day': { ttl_ms: 86_400_000 },
    'Never expire': { persist: true },
  },
  errors: { ...route.NOT_FOUND, ...route.KEY_EXISTS, ...route.PAST_RULE },
};
const KEYS = { Two: { key: ['post:7:likes', 'post:8:likes'] } };
const DELETE = { status: 204, query: dto.ReasonDto, returns: undefined, errors: route.NOT_FOUND };

@ApiTags('Counters')
@ApiExtraModels(...Object.values(dto.OPERATIONS), dto.BatchIncrement)
@Controller(BASE_PATH)
export class NumInfoController {
  constructor(
    private readonly counters: NumInfoService,
    private readonly guests: GuestIncrements,
    fastPath: FastPath,
  ) {
    fastPath.standInFor(NumInfoController, 'increment');
  }

  @Post()
  @route.WriteRoute({
    summary: 'Create a counter',
    status: 201,
    body: dto.CreateDto,
    examples: { Likes: { info_key: 'post:7:likes', name: 'Likes', info_num: 41 } },
    errors: { ...route.KEY_EXISTS, ...route.PAST_RULE },
  })
  create(@Sent() { body }: Inputs, @Res() reply: Reply) {
    return this.write(reply, commands.create(body));
  }

  @Get()
  @route.ReadRoute({
    summary: 'List, or show a leaderboard',
    query: read.ListDto,
    returns: read.CounterPage,
  })
  list(@Filters() filters: object) {
    return this.counters.queries.list(filters);
  }

  @Post('key/:key/increment')
  @Public()
  @route.KEY_PARAM
  @route.ConditionalRoute({
    summary: 'Increment',
    description:
      'Answers with the counter as this very request left it. Under `PUBLIC_INCREMENT_PREFIXES` anyone may add 1, and gets `info_key` alone unless the counter is public to read too.',
    body: dto.IncrementDto,
    isBodyOptional: true,
    examples: {
      'Add one': { by: 1 },
      'Take one, while stock lasts': { by: -1, min: 0 },
      'Count against a quota': { by: 1, max: 1000, create: true },
    },
    errors: {
      ...route.NOT_FOUND,
      ...route.OUT_OF_BOUNDS,
      rate_limited: 'too many public increments',
    },
  })
  increment(@Sent() { key, body, when }: Inputs, @Res() reply: Reply) {
    return this.write(reply, commands.increment(key, body, when));
  }

  @Get('key/:key')
  @route.KEY_PARAM
  @route.ReadRoute({ summary: 'Read by key', errors: route.NOT_FOUND })
  getByKey(@Param('key') key: string) {
    return this.counters.queries.one(keyOf(key));
  }

  @Put('key/:key')
  @route.KEY_PARAM
  @ApiResponse({ status: 201, description: 'Created.', type: NumInfo })
  @route.ConditionalRoute({
    summary: 'Create or set',
    body: dto.SetDto,
    examples: {
      Set: { info_num: 100 },
      'Keep a best score': { info_num: 250, only_if: 'greater' },
    },
    errors: route.PAST_RULE,
  })
  set(@Sent() { key, body, when }: Inputs, @Res() reply: Reply) {
    return this.write(reply, commands.set(key, body, when));
  }

  @Patch('key/:key')
  @route.KEY_PARAM
  @route.ConditionalRoute({ summary: 'Change by key', ...UPDATE })
  updateByKey(@Sent() { key, body, when }: Inputs, @Res() reply: Reply) {
    return this.write(reply, commands.update(key, body, when));
  }

  @Delete('key/:key')
  @route.KEY_PARAM
  @route.ConditionalRoute({ summary: 'Delete by key', ...DELETE })
  deleteByKey(@Sent() { key, when }: Inputs, @Filters() filters: object, @Res() reply: Reply) {
    return this.write(reply, commands.delete(key, filters, when));
  }

  @Get('key/:key/rank')
  @route.KEY_PARAM
  @route.ReadRoute({
    summary: 'Rank',
    query: read.RankDto,
    returns: read.CounterRank,
    errors: route.NOT_FOUND,
  })
  rank(@Param('key') key: string, @Filters() filters: object) {
    return this.counters.queries.rank(key, filters);
  }

  @Get('key/:key/badge.svg')
  @route.KEY_PARAM
  @ApiProduces('image/svg+xml')
  @route.ReadRoute(
    {
      summary: 'Draw a badge',
      query: BadgeDto,
      int64: false,
      returns: String,
      errors: route.NOT_FOUND,
    },
    SVG,
  )
  badge(@Param('key') key: string, @Filters() { label, color, style }: BadgeDto) {
    // Pages add parameters such as `v=3` to get past caches, and an image cannot show an error.
    return this.counters.queries.badge(key, { label, color, style });
  }

  @Get('sum')
  @route.ReadRoute({ summary: 'Sum a prefix', query: read.PrefixDto, returns: read.CounterSum })
  sum(@Filters() filters: object) {
    return this.counters.queries.sum(filters);
  }

  @Get('lookup')
  @route.ReadRoute({
    summary: 'Read many at once',
    query: read.LookupDto,
    returns: read.CounterItems,
  })
  lookup(@Filters() filters: object) {
    return this.counters.queries.lookup(filters, { isUrl: true });
  }

  @Post('lookup')
  @route.ReadRoute({
    summary: 'Read more than fit in a URL',
    body: read.LookupDto,
    examples: KEYS,
    returns: read.CounterItems,
  })
  lookupByBody(@Sent() { body }: Inputs) {
    return this.counters.queries.lookup(body);
  }

  @Get('watch')
  @route.WatchRoute({ summary: 'Watch', query: read.WatchDto })
  watch(@Filters() filters: object, @Res() reply: Reply) {
    return this.stream(filters, reply);
  }

  @Post('watch')
  @route.WatchRoute({
    summary: 'Watch more than fit in a URL',
    body: read.WatchDto,
    examples: KEYS,
  })
  watchByBody(@Sent() { body }: Inputs, @Res() reply: Reply) {
    return this.stream(body, reply);
  }

  @Post('transactions')
  @route.WriteRoute({
    summary: 'Change many, all or none',
    description: 'A refusal names its operation in `operation_index`.',
    body: dto.TransactionDto,
    examples: {
      'Fund a wallet from the bank': {
        operations: [
          { op: 'increment', info_key: 'wallet:bank', by: -100, create: true },
          { op: 'increment', info_key: 'wallet:a', by: 100, create: true },
        ],
      },
      'Transfer, while the funds last': {
        operations: [
          { op: 'increment', info_key: 'wallet:a', by: -30, min: 0 },
          { op: 'increment', info_key: 'wallet:b', by: 30, create: true },
        ],
      },
      'Hold 10 for ten minutes': {
        operations: [
          { op: 'increment', info_key: 'wallet:a', by: -10, min: 0 },
          {
            op: 'increment',
            info_key: 'wallet:a:held',
            by: 10,
            create: true,
            ttl_ms: 600_000,
            returns_to: 'wallet:a',
          },
        ],
      },
    },
    returns: read.CounterItems,
    errors: {
      ...route.NOT_FOUND,
      ...route.OUT_OF_BOUNDS,
      condition_failed: '`if_num` or `if_absent` does not hold',
    },
  })
  transact(@Sent() { body }: Inputs, @Res() reply: Reply) {
    return this.write(reply, commands.transaction(body));
  }

  @Post('batch')
  @route.WriteRoute({
    summary: 'Change many, each on its own',
    description: 'An operation that is refused, or wrong, does not stop the others.',
    body: dto.BatchDto,
    examples: {
      'Two views': {
        operations: [
          { op: 'increment', info_key: 'post:7:views', create: true },
          { op: 'increment', info_key: 'post:8:views', create: true },
        ],
      },
    },
    returns: read.BatchResults,
  })
  batch(@Sent() { body }: Inputs, @Res() reply: Reply) {
    return this.write(reply, commands.batch(body));
  }

  @Delete()
  @route.WriteRoute({
    summary: 'Delete by prefix',
    scope: 'admin',
    query: dto.DeleteByPrefixDto,
    int64: false,
    returns: read.CountersDeleted,
  })
  deleteByPrefix(@Filters() filters: object, @Res() reply: Reply) {
    return this.write(reply, commands.deleteByPrefix(filters));
  }

  @Get(':id')
  @route.ID_PARAM
  @route.ReadRoute({ summary: 'Read by id', errors: route.NOT_FOUND })
  getById(@Param('id') id: string) {
    return this.counters.queries.one(idOf(id));
  }

  @Patch(':id')
  @route.ID_PARAM
  @route.ConditionalRoute({ summary: 'Change by id', ...UPDATE })
  updateById(@Sent() { id, body, when }: Inputs, @Res() reply: Reply) {
    return this.write(reply, commands.update(idOf(id), body, when));
  }

  @Delete(':id')
  @route.ID_PARAM
  @route.ConditionalRoute({ summary: 'Delete by id', ...DELETE })
  deleteById(@Sent() { id, when }: Inputs, @Filters() filters: object, @Res() reply: Reply) {
    return this.write(reply, commands.delete(idOf(id), filters, when));
  }

  private stream(input: object, reply: Reply): Promise<void> {
    const { counters } = this;
    const view = jsonViewOf(reply.request);
    const caller = callerOf(reply.request);
    return streamEvents(reply, async function* (signal) {
      for await (const { info_key, counter } of counters.stream(input, signal, caller)) {
        yield { event: counter ? undefined : 'absent', data: view.render(counter ?? { info_key }) };
      }
    });
  }

  private async write(reply: Reply, command: Command): Promise<void> {
    const { request } = reply;

    if (request.method === 'DELETE') refuseBody(request.body);
    const view = jsonViewOf(request);
    const caller = callerOf(request);
    const outcome = caller?.guest
      ? await this.guests.execute(caller.guest, command, reply)
      : await this.counters.execute(command, idempotencyKeyOf(request.headers), caller);
    const { status, headers, body } = writeResponse(command, outcome, view, request.raw);
    void reply.status(status).headers(headers).send(body);
  }
}
