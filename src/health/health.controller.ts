import { Controller, Get } from '@nestjs/common';
import { ApiOkResponse, ApiOperation, ApiResponse, ApiTags } from '@nestjs/swagger';
import { NoApiKey } from '../access/index.js';
import { Readiness } from './readiness.js';

const OK = { status: 'ok' };

@ApiTags('Operations')
@NoApiKey()
@Controller('health')
export class HealthController {
  constructor(private readonly readiness: Readiness) {}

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
    await this.readiness.check();
    return OK;
  }
}
