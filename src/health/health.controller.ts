import { Controller, Get, type OnModuleDestroy } from '@nestjs/common';
import { ApiOkResponse, ApiOperation, ApiResponse, ApiTags } from '@nestjs/swagger';
import { NoApiKey } from '../access/index.js';
import { Follower } from '../changes/index.js';
import { Problem } from '../common/index.js';

const OK = { status: 'ok' };

@ApiTags('Operations')
@NoApiKey()
@Controller('health')
export class HealthController implements OnModuleDestroy {
  private stopping = false;

  constructor(private readonly follower: Follower) {}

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
    if (this.stopping) throw new Problem('unavailable', 'This instance is stopping.');
    await this.follower.poll().catch(() => {
      throw new Problem('unavailable', 'The database is unavailable.');
    });
    return OK;
  }

  onModuleDestroy(): void {
    this.stopping = true;
  }
}
