import { Controller, Delete, Get, Param, Patch, Post, Put, Req, Res } from '@nestjs/common';
import { ApiExtraModels, ApiProduces, ApiResponse, ApiTags } from '@nestjs/swagger';
import type { FastifyReply as Reply, FastifyRequest } from 'fastify';
import { Public } from '../access/index.js';
import {
  callerOf,
  Filters,
  jsonViewOf,
  refuseBody,
  refuseFilters,
  streamEvents,
  idempotencyKeyOf,
} from '../http/index.js';
import { idOf, keyOf } from './keys.js';
import { NumInfo } from './num-info.entity.js';
import { NumInfoService } from './num-info.service.js';
import { CounterQueries } from './read/counter-queries.js';
import { CounterWatcher } from './read/counter-watcher.js';
import { ListDto, LookupDto, PrefixDto, RankDto, WatchDto } from './read/read.dto.js';
import { BadgeDto, SVG } from './rest/badge.js';
import * as docs from './rest/docs.js';
import { GuestIncrements } from './rest/guest-increments.js';
import { BASE_PATH, writeResponse } from './rest/write-response.js';
import { CounterItems, CounterPage, CounterRank, CountersDeleted, CounterSum } from './results.js';
import { commands, type Command } from './write/commands.js';
import { conditionsOf } from './write/headers.js';
import * as dto from './write/write.dto.js';

/** Bodies and queries go on as they came: `commands` and `CounterQueries` validate them. */
type Request = FastifyRequest & { params: { id: string; key: string }; body: object };

const UPDATE = {
  body: dto.UpdateDto,
  examples: { Rename: { name: 'Likes of post 7' }, Reset: { info_num: 0 } },
  errors: { ...docs.NOT_FOUND, ...docs.KEY_EXISTS },
};
const KEYS = { Two: { key: ['post:7:likes', 'post:8:likes'] } };
const DELETE = { status: 204, returns: undefined, errors: docs.NOT_FOUND };

@ApiTags('Counters')
@ApiExtraModels(...Object.values(dto.OPERATIONS))
@Controller(BASE_PATH)
export class NumInfoController {
  constructor(
    private readonly counters: NumInfoService,
    private readonly queries: CounterQueries,
    private readonly watcher: CounterWatcher,
    private readonly guests: GuestIncrements,
  ) {}

  @Post()
  @docs.WriteRoute({
    summary: 'Create a counter',
    status: 201,
    body: dto.CreateDto,
    examples: { Likes: { info_key: 'post:7:likes', name: 'Likes', info_num: 41 } },
    errors: docs.KEY_EXISTS,
  })
  create(@Req() request: Request, @Res() reply: Reply) {
    return this.write(request, reply, commands.create(request.body));
  }

  @Get()
  @docs.ReadRoute({ summary: 'List, or show a leaderboard', query: ListDto, returns: CounterPage })
  list(@Filters() filters: object) {
    return this.queries.list(filters);
  }

  @Post('key/:key/increment')
  @Public()
  @docs.KEY_PARAM
  @docs.ConditionalRoute({
    summary: 'Increment',
    description:
      'Answers with the counter as this very request left it. Under `PUBLIC_INCREMENT_PREFIXES` anyone may add 1, and gets `info_key` alone unless the counter is public to read too.',
    body: dto.IncrementDto,
    examples: {
      'Add one': { by: 1 },
      'Take one, while stock lasts': { by: -1, min: 0 },
      'Count against a quota': { by: 1, max: 1000, create: true },
    },
    errors: {
      ...docs.NOT_FOUND,
      ...docs.OUT_OF_BOUNDS,
      rate_limited: 'too many public increments',
    },
  })
  increment(@Req() request: Request, @Res() reply: Reply) {
    const { params, body, headers } = request;
    return this.write(request, reply, commands.increment(params.key, body, conditionsOf(headers)));
  }

  @Get('key/:key')
  @docs.KEY_PARAM
  @docs.ReadRoute({ summary: 'Read by key', errors: docs.NOT_FOUND })
  getByKey(@Param('key') key: string, @Filters() filters: object) {
    refuseFilters(filters);
    return this.queries.one(keyOf(key));
  }

  @Put('key/:key')
  @docs.KEY_PARAM
  @ApiResponse({ status: 201, description: 'Created.', type: NumInfo })
  @docs.ConditionalRoute({
    summary: 'Create or set',
    body: dto.SetDto,
    examples: {
      Set: { info_num: 100 },
      'Keep a best score': { info_num: 250, only_if: 'greater' },
    },
  })
  set(@Req() request: Request, @Res() reply: Reply) {
    const { params, body, headers } = request;
    return this.write(request, reply, commands.set(params.key, body, conditionsOf(headers)));
  }

  @Patch('key/:key')
  @docs.KEY_PARAM
  @docs.ConditionalRoute({ summary: 'Change by key', ...UPDATE })
  updateByKey(@Req() request: Request, @Res() reply: Reply) {
    const { params, body, headers } = request;
    return this.write(request, reply, commands.update(params.key, body, conditionsOf(headers)));
  }

  @Delete('key/:key')
  @docs.KEY_PARAM
  @docs.ConditionalRoute({ summary: 'Delete by key', ...DELETE })
  deleteByKey(@Req() request: Request, @Res() reply: Reply) {
    const { params, headers } = request;
    return this.write(request, reply, commands.delete(params.key, conditionsOf(headers)));
  }

  @Get('key/:key/rank')
  @docs.KEY_PARAM
  @docs.ReadRoute({ summary: 'Rank', query: RankDto, returns: CounterRank, errors: docs.NOT_FOUND })
  rank(@Param('key') key: string, @Filters() filters: object) {
    return this.queries.rank(key, filters);
  }

  @Get('key/:key/badge.svg')
  @docs.KEY_PARAM
  @ApiProduces('image/svg+xml')
  @docs.ReadRoute(
    {
      summary: 'Draw a badge',
      query: BadgeDto,
      int64: false,
      returns: String,
      errors: docs.NOT_FOUND,
    },
    SVG,
  )
  badge(@Param('key') key: string, @Filters() { label, color, style }: BadgeDto) {
    // Pages add parameters such as `v=3` to get past caches, and an image cannot show an error.
    return this.queries.badge(key, { label, color, style });
  }

  @Get('sum')
  @docs.ReadRoute({ summary: 'Sum a prefix', query: PrefixDto, returns: CounterSum })
  sum(@Filters() filters: object) {
    return this.queries.sum(filters);
  }

  @Get('lookup')
  @docs.ReadRoute({ summary: 'Read many at once', query: LookupDto, returns: CounterItems })
  lookup(@Filters() filters: object) {
    return this.queries.lookup(filters);
  }

  @Post('lookup')
  @docs.ReadRoute({
    summary: 'Read more than fit in a URL',
    body: LookupDto,
    examples: KEYS,
    returns: CounterItems,
  })
  lookupByBody(@Filters() filters: object, @Req() request: Request) {
    refuseFilters(filters);
    return this.queries.lookup(request.body);
  }

  @Get('watch')
  @docs.WatchRoute({ summary: 'Watch', query: WatchDto })
  watch(@Filters() filters: object, @Res() reply: Reply) {
    return this.stream(filters, reply);
  }

  @Post('watch')
  @docs.WatchRoute({ summary: 'Watch more than fit in a URL', body: WatchDto, examples: KEYS })
  watchByBody(@Filters() filters: object, @Req() request: Request, @Res() reply: Reply) {
    refuseFilters(filters);
    return this.stream(request.body, reply);
  }

  @Post('transactions')
  @docs.WriteRoute({
    summary: 'Change many, all or none',
    description: 'A refusal names its operation in `operation_index`.',
    body: dto.TransactionDto,
    examples: {
      Transfer: {
        operations: [
          { op: 'set', info_key: 'wallet:a', info_num: 100 },
          { op: 'increment', info_key: 'wallet:a', by: -30, min: 0 },
          { op: 'increment', info_key: 'wallet:b', by: 30, create: true },
        ],
      },
    },
    returns: CounterItems,
    errors: {
      ...docs.NOT_FOUND,
      ...docs.OUT_OF_BOUNDS,
      condition_failed: '`if_num` or `if_absent` does not hold',
    },
  })
  transact(@Req() request: Request, @Res() reply: Reply) {
    return this.write(request, reply, commands.transaction(request.body));
  }

  @Delete()
  @docs.WriteRoute({
    summary: 'Delete by prefix',
    scope: 'admin',
    query: dto.DeleteByPrefixDto,
    int64: false,
    returns: CountersDeleted,
  })
  deleteByPrefix(@Filters() filters: object, @Res() reply: Reply) {
    return this.write(reply.request, reply, commands.deleteByPrefix(filters));
  }

  @Get(':id')
  @docs.ID_PARAM
  @docs.ReadRoute({ summary: 'Read by id', errors: docs.NOT_FOUND })
  getById(@Param('id') id: string, @Filters() filters: object) {
    refuseFilters(filters);
    return this.queries.one(idOf(id));
  }

  @Patch(':id')
  @docs.ID_PARAM
  @docs.ConditionalRoute({ summary: 'Change by id', ...UPDATE })
  updateById(@Req() request: Request, @Res() reply: Reply) {
    const { params, body, headers } = request;
    return this.write(
      request,
      reply,
      commands.update(idOf(params.id), body, conditionsOf(headers)),
    );
  }

  @Delete(':id')
  @docs.ID_PARAM
  @docs.ConditionalRoute({ summary: 'Delete by id', ...DELETE })
  deleteById(@Req() request: Request, @Res() reply: Reply) {
    const { params, headers } = request;
    return this.write(request, reply, commands.delete(idOf(params.id), conditionsOf(headers)));
  }

  private stream(input: object, reply: Reply): Promise<void> {
    const { watcher } = this;
    const view = jsonViewOf(reply.request);
    const guest = callerOf(reply.request)?.guest;
    return streamEvents(reply, async function* (signal) {
      for await (const { info_key, counter } of watcher.watch(input, signal, guest)) {
        yield { event: counter ? undefined : 'absent', data: view.render(counter ?? { info_key }) };
      }
    });
  }

  private async write(request: FastifyRequest, reply: Reply, command: Command): Promise<void> {
    if (command.op !== 'delete_by_prefix') refuseFilters(request.query as object);
    if (request.method === 'DELETE') refuseBody(request.body);
    const view = jsonViewOf(request);
    const guest = callerOf(request)?.guest;
    const outcome = guest
      ? await this.guests.execute(guest, command, reply)
      : await this.counters.execute(command, idempotencyKeyOf(request.headers));
    const { status, headers, body } = writeResponse(command, outcome, view, request.raw);
    void reply.status(status).headers(headers).send(body);
  }
}
