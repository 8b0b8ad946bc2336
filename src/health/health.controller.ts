import { Controller, Get } from '@nestjs/common';
import { ApiOkResponse, ApiOperation, ApiResponse, ApiTags } from '@nestjs/swagger';
import { NoApiKey } from '../access/index.js';
import { Follower } from '../changes/index.js';
import { Problem } from '../common/index.js';
import { Readiness } from './readiness.js';

const OK = { status: 'ok' };

@ApiTags('Operations')
@NoApiKey()
@Controller('health')
export class HealthController {
  constructor(
    private readonly follower: Follower,
    private readonly readiness: Readiness,
  ) {}

  @Get('live')
  @ApiOperation({ summary: 'Liveness', description: 'The process answers.', security: [] })
  @ApiOkResponse({ description: 'Alive.', example: OK })
  live() {
    return OK;
  }

  @Get('ready')
  @ApiOperation({
    summary: 'Readiness',
    description: 'The database answers. Redis is not needed.',
    security: [],
  })
  @ApiOkResponse({ description: 'Ready.', example: OK })
  @ApiResponse({ status: 503, description: 'The database is unavailable, or this is stopping.' })
  async ready() {
    if (this.readiness.stopping) throw new Problem('unavailable', 'This instance is stopping.');
    await this.follower.poll().catch((cause: unknown) => {
      throw new Problem('unavailable', 'The database is unavailable.', {}, { cause });
    });
    return OK;
  }
}
