import { Controller, Delete, Get, Param, Put, Res } from '@nestjs/common';
import { ApiParam, ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { Filters, jsonViewOf, Operation, refuseBody, WRITE_FAILURES } from '../../http/index.js';
import { PrivateReadRoute } from '../rest/route-decorators.js';
import { PrefixRule, RuleDto, RuleListDto, RulePage } from './rule.dto.js';
import { Rules } from './rules.js';

const PREFIX_PARAM = ApiParam({ name: 'prefix', type: String, example: 'post:' });
const NOT_FOUND = { not_found: 'no rule has this very prefix' };

@ApiTags('Rules')
@Controller('v1/prefixes')
export class RulesController {
  constructor(private readonly rules: Rules) {}

  @Put(':prefix')
  @PREFIX_PARAM
  @Operation({
    summary: 'Set the rule of a prefix',
    description:
      'It replaces the whole rule, and holds on every instance once this returns. Where several rules match a key, the longest prefix that sets a field decides it.',
    scope: 'admin',
    int64: true,
    body: RuleDto,
    examples: {
      'Keep history': { history_days: 90 },
      'A quota': { min: 0, max: 1000, history_days: 400 },
      'Expire after five weeks': { ttl_ms: 35 * 86_400_000 },
    },
    returns: PrefixRule,
    errors: { too_many_rules: 'there are 50,000 rules already', ...WRITE_FAILURES },
  })
  async setRule(@Param('prefix') prefix: string, @Res() reply: FastifyReply) {
    const view = jsonViewOf(reply.request);
    const rule = await this.rules.set(prefix, reply.request.body as object);
    void reply.type(view.type).send(view.render(rule));
  }

  @Get()
  @PrivateReadRoute({ summary: 'List rules', query: RuleListDto, returns: RulePage })
  listRules(@Filters() filters: object) {
    return this.rules.list(filters);
  }

  @Get(':prefix')
  @PREFIX_PARAM
  @PrivateReadRoute({ summary: 'Read a rule', returns: PrefixRule, errors: NOT_FOUND })
  getRule(@Param('prefix') prefix: string) {
    return this.rules.one(prefix);
  }

  @Delete(':prefix')
  @PREFIX_PARAM
  @Operation({
    summary: 'Delete a rule',
    description: 'Counters keep their expiry, and recorded changes stay for their time.',
    scope: 'admin',
    status: 204,
    errors: { ...NOT_FOUND, ...WRITE_FAILURES },
  })
  async deleteRule(@Param('prefix') prefix: string, @Res() reply: FastifyReply) {
    refuseBody(reply.request.body);
    await this.rules.delete(prefix);
    void reply.send();
  }
}
