import { Body, Controller, Delete, Get, Header, Param, Post, Req } from '@nestjs/common';
import { ApiParam, ApiTags } from '@nestjs/swagger';
import { isUUID } from 'class-validator';
import type { FastifyRequest } from 'fastify';
import { invalid } from '#cache';
import { Confining, type Caller } from '../access/index.js';
import { callerOf, Operation, refuseBody, WRITE_FAILURES } from '../http/index.js';
import { CreatedKey, CreateKeyDto, CurrentKey, KeyList } from './key.dto.js';
import { KeysService, MAX_KEYS } from './keys.service.js';

const NO_STORE = Header('cache-control', 'no-store');
const NO_KEYS = { forbidden: 'the key is not `admin`, or the service has no `API_KEYS`' };

@ApiTags('Keys')
@Controller('v1/keys')
export class KeysController {
  constructor(private readonly keys: KeysService) {}

  @Post()
  @NO_STORE
  @Operation({
    summary: 'Make an API key',
    description: 'Only a hash of the secret is stored, so it cannot be shown again.',
    scope: 'admin',
    status: 201,
    body: CreateKeyDto,
    examples: {
      'For one team': { name: 'blog', scope: 'write', prefixes: ['post:'] },
      'To read everything': { name: 'dashboards', scope: 'read' },
    },
    returns: CreatedKey,
    errors: {
      ...NO_KEYS,
      ...WRITE_FAILURES,
      too_many_keys: `there are ${MAX_KEYS.toLocaleString('en')} keys already`,
      outcome_unknown: 'the key may exist, with a secret that nobody knows; make another',
    },
  })
  create(@Body() body: object) {
    return this.keys.create(body);
  }

  @Get()
  @NO_STORE
  @Operation({
    summary: 'List API keys',
    description: 'All stored keys, without their secrets. Those of `API_KEYS` are not listed.',
    scope: 'admin',
    returns: KeyList,
    errors: { ...NO_KEYS, unavailable: 'the database is unavailable; retry' },
  })
  list() {
    return this.keys.list();
  }

  @Get('current')
  @Confining()
  @NO_STORE
  @Operation({ summary: 'What this API key may do', scope: 'read', returns: CurrentKey })
  current(@Req() request: FastifyRequest): CurrentKey {
    const { key, name = null, scope, reach } = callerOf(request) as Caller;
    return { name, scope, prefixes: reach?.prefixes ?? null, keys_in_use: key !== undefined };
  }

  @Delete(':id')
  @ApiParam({ name: 'id', format: 'uuid', example: '00000000-0000-4000-8000-000000000000' })
  @Operation({
    summary: 'Revoke an API key',
    description: 'Once this returns, every instance and edge refuses the key, and its streams end.',
    scope: 'admin',
    status: 204,
    errors: {
      ...NO_KEYS,
      ...WRITE_FAILURES,
      not_found: 'no key has this id',
    },
  })
  revoke(@Param('id') id: string, @Body() body: unknown): Promise<void> {
    refuseBody(body);
    if (!isUUID(id)) throw invalid('id', 'must be the id of a key, as GET /v1/keys lists it');
    return this.keys.revoke(id.toLowerCase());
  }
}
