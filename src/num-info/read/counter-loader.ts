import { Injectable } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { Repository } from 'typeorm';
import { Batcher } from '../../common/index.js';
import { READS } from '../../database/index.js';
import type { Target } from '../keys.js';
import { counterOf, NumInfo, type Counter, type CounterRow } from '../num-info.entity.js';

const MAX_BATCH = 1000;

type Found = Map<Target, Counter>;

/** Loads counters by id or key. Misses that arrive together share one query. */
@Injectable()
export class CounterLoader {
  private readonly byId = new Batcher<Target, Found>((ids) => this.find('id', ids), MAX_BATCH);
  private readonly byKey = new Batcher<Target, Found>(
    (keys) => this.find('info_key', keys),
    MAX_BATCH,
  );

  constructor(@InjectRepository(NumInfo, READS) private readonly counters: Repository<NumInfo>) {}

  async one(target: Target): Promise<Counter | null> {
    const found = await (typeof target === 'number' ? this.byId : this.byKey).ask(target);
    return found.get(target) ?? null;
  }

  /** All as of one moment. */
  async many(keys: string[]): Promise<(Counter | null)[]> {
    const found = await this.byKey.ask(...keys);
    return keys.map((key) => found.get(key) ?? null);
  }

  private async find(column: 'id' | 'info_key', targets: Target[]): Promise<Found> {
    const rows = await this.counters
      .createQueryBuilder()
      .select(['id', 'name', 'info_key', 'info_num'])
      .where(`${column} IN (:...targets)`, { targets })
      .getRawMany<CounterRow>();
    return new Map(rows.map(counterOf).map((counter) => [counter[column], counter]));
  }
}
