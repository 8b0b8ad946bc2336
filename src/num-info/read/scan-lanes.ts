import { Injectable } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { LRUCache } from 'lru-cache';
import { Repository } from 'typeorm';
import { Database, Demand, Lane, Sql, sql } from '#cache';
import { READS, Scans } from '../../database/index.js';
import { hasPrefix, PREFIX_INDEX } from '../keys.js';
import { NumInfo } from '../num-info.entity.js';

/** A prefix of more rows than this is large. */
const SHORT_SCAN_ROWS = 10_000n;
const SIZE_TTL_MS = 5000;

/** Runs scans by their cost: a few short ones at a time, and one long one on its own connection. */
@Injectable()
export class ScanLanes {
  private readonly short = new Lane('scans', { running: 3, waiting: 2000 });
  private readonly long = new Lane('scans', { running: 1, waiting: 1000 });
  private readonly sizes = new LRUCache<string, Promise<boolean>>({
    max: 10_000,
    ttl: SIZE_TTL_MS,
  });

  constructor(
    @InjectRepository(NumInfo, READS) private readonly counters: Repository<NumInfo>,
    private readonly database: Database,
    private readonly scans: Scans,
  ) {}

  /** For a statement that reads no more rows than it gives. */
  page<Row>(statement: Sql, demand: Demand): Promise<Row[]> {
    return this.short.run(() => this.query<Row>(statement), demand);
  }

  /** For a statement that reads every row of the prefix. */
  async scan<Row>(prefix: string, statement: Sql, demand: Demand): Promise<Row[]> {
    return (await this.isLarge(prefix))
      ? this.longScan(statement, demand)
      : this.page(statement, demand);
  }

  /** For a statement that may read far more rows than it gives. */
  longScan<Row>(statement: Sql, demand: Demand): Promise<Row[]> {
    const read = (signal: AbortSignal) => this.scans.read<Row>(statement, signal);
    return this.long.run(() => demand.whileWanted(read), demand);
  }

  isLarge(prefix: string): Promise<boolean> {
    let answer = this.sizes.get(prefix);
    if (answer) return answer;
    const table = this.database.dialect.indexed('num_info', PREFIX_INDEX);
    const beyond = sql`SELECT 1 FROM ${table} WHERE ${hasPrefix(prefix)} LIMIT 1 OFFSET ${SHORT_SCAN_ROWS}`;
    // Others share it, so it has a demand of its own.
    answer = this.page(beyond, new Demand()).then((rows) => rows.length > 0);
    answer.catch(() => this.sizes.delete(prefix));
    this.sizes.set(prefix, answer);
    return answer;
  }

  query<Row>({ text, values }: Sql): Promise<Row[]> {
    return this.counters.query<Row[]>(text, values);
  }
}
