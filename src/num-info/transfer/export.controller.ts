import { once } from 'node:events';
import { Controller, Get, Logger, Res } from '@nestjs/common';
import { ApiProduces, ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { Database, messageOf, shedCounter, unavailable } from '#cache';
import { confine, Confining } from '../../access/index.js';
import { validated } from '../../common/index.js';
import { migrationSource, withConnection } from '../../database/index.js';
import { callerOf, Filters, Operation } from '../../http/index.js';
import { BASE_PATH } from '../rest/write-response.js';
import { exportText } from './export.js';
import { ExportDto } from './transfer.dto.js';

/** Each holds a connection and a snapshot of its own. */
const MAX_EXPORTS = 4;
const STALL_MS = 30_000;

const TYPES = { csv: 'text/csv; charset=utf-8', jsonl: 'application/jsonl; charset=utf-8' };

const countShed = shedCounter('exports');

@ApiTags('Counters')
@Controller(BASE_PATH)
export class ExportController {
  private readonly logger = new Logger('Export');
  private running = 0;

  constructor(private readonly database: Database) {}

  @Get('export')
  @Confining()
  @ApiProduces('text/csv', 'application/jsonl')
  @Operation({
    summary: 'Export',
    description: `One snapshot, by key. An instance runs ${MAX_EXPORTS} at a time. One that breaks off ends its connection in the middle of a row.`,
    scope: 'read',
    query: ExportDto,
    returns: String,
    errors: { unavailable: 'the database is away, or too many exports are running; retry' },
  })
  async export(@Filters() filters: object, @Res() reply: FastifyReply) {
    const asked = validated(ExportDto, filters);
    confine(callerOf(reply.request), [asked.prefix]);
    if (this.running >= MAX_EXPORTS) {
      countShed();
      throw unavailable('Too many exports are running');
    }
    this.running++;
    try {
      const source = migrationSource(this.database.location, 'serve');
      await withConnection(source, 'DATABASE_URL', (runner) =>
        send(reply, asked, exportText(runner, asked)),
      );
    } catch (error) {
      if (!reply.raw.destroyed) this.logger.warn(`An export broke off: ${messageOf(error)}`);
      if (!reply.raw.headersSent) throw unavailable('The database is unavailable');
      reply.raw.destroy();
    } finally {
      this.running--;
    }
  }
}

async function send(reply: FastifyReply, { format }: ExportDto, pieces: AsyncIterable<string>) {
  const { raw } = reply;
  const gone = new AbortController();
  raw.once('close', () => gone.abort());
  for await (const piece of pieces) {
    if (!raw.headersSent) {
      reply.hijack().raw.writeHead(200, {
        ...(reply.getHeaders() as Record<string, string>),
        'content-type': TYPES[format],
        'content-disposition': `attachment; filename="counters.${format}"`,
        'cache-control': 'no-store',
        'x-content-type-options': 'nosniff',
      });
    }
    if (raw.req.method === 'HEAD') break;
    if (raw.write(piece)) continue;
    if (raw.destroyed) return;
    await once(raw, 'drain', {
      signal: AbortSignal.any([gone.signal, AbortSignal.timeout(STALL_MS)]),
    });
  }
  raw.end();
}
