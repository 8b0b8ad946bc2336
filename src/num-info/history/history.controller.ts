import { Controller, Get } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';

import { Filters } from '../../http/index.js';

import { PrivateReadRoute } from '../rest/route-decorators.js';
import { BASE_PATH } from '../rest/write-response.js';
import { HistoryQueries } from './history-queries.js';
import { HistoryDto, HistoryPage, Series, SeriesDto } from './history.dto.js';

@ApiTags('History')
@Controller(BASE_PATH)
export class HistoryController {
  constructor(private readonly queries: HistoryQueries) {}

  @Get('history')
  @PrivateReadRoute({
    summary: 'List changes, or follow them',
    description: 'Changes are kept where a rule has `history_days`.',
    query: HistoryDto,
    returns: HistoryPage,
    errors: { pruned: 'changes after the cursor are no longer kept' },
  })
  history(@Filters() filters: object) {
    return this.queries.history(filters);
  }

  @Get('series')
  @PrivateReadRoute({
    summary: 'Sum changes by time',
    description: 'Exact, with empty buckets included, and 10,000 at most.',
    query: SeriesDto,
    returns: Series,
    errors: { pruned: 'changes after `from` are no longer kept; see `kept_from`' },
  })
  series(@Filters() filters: object) {
    return this.queries.series(filters);
  }
}
