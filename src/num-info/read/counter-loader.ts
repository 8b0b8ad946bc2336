import { Injectable } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { Repository } from 'typeorm';
import { Batcher, Lane, late, type Demand, type Integer } from '#cache';
import { READS } from '../../database/index.js';
import type { Target } from '../keys.js';
import {
  COLUMN_NAMES,
  counterOf,
  NumInfo,
  type Counter,
  type CounterRow,
} from '../num-info.entity.js';

const MAX_BATCH = 1000;
/** Even a lookup of one key holds a request and a load open. */
const LEAST_LOOKUP_WEIGHT = 10;

/** With the revision that the rows were read at, if there are any. */
type Found = { counters: Map<Target, Counter>; revision: number };
interface Ask {
  target: Target;
  demand: Demand;
}

/** Loads counters by id or key. Misses that arrive together share one query. */
@Injectable()
export class CounterLoader {
  private readonly byId = this.batcherBy('id');
  private readonly byKey = this.batcherBy('info_key');
  private readonly lookups = this.batcherBy('info_key');
  private readonly lookupLane = new Lane('lookups', {
    running: 2 * MAX_BATCH,
    waiting: 50 * MAX_BATCH,
  });

  constructor(@InjectRepository(NumInfo, READS) private readonly counters: Repository<NumInfo>) {}

  async one(target: Target, demand: Demand): Promise<Counter | null> {
    const batcher = typeof target === 'number' ? this.byId : this.byKey;
    const [counter] = await this.ask(batcher, [target], demand);
    return counter ?? null;
  }

  /** All as of one moment. */
  many(keys: string[], demand: Demand): Promise<(Counter | null)[]> {
    return this.inLane(keys.length, demand, () => this.ask(this.lookups, keys, demand));
  }

  /** Runs the loads of so many keys of a lookup, within the lookups' share of the database. */
  inLane<Result>(keys: number, demand: Demand, load: () => Promise<Result>): Promise<Result> {
    return this.lookupLane.run(load, demand, Math.max(keys, LEAST_LOOKUP_WEIGHT));
  }

  private async ask(batcher: Batcher<Ask, Found>, targets: Target[], demand: Demand) {
    const { counters, revision } = await batcher.ask(
      ...targets.map((target) => ({ target, demand })),
    );
    // Its keys were then left out of the query, which must not pass for their absence.
    if (!demand.isWanted()) throw late();
    demand.seenRevision = revision;
    return targets.map((target) => counters.get(target) ?? null);
  }

  private batcherBy(column: 'id' | 'info_key') {
    return new Batcher<Ask, Found>(async (asks) => {
      const targets = asks.filter(({ demand }) => demand.isWanted()).map(({ target }) => target);
      if (targets.length === 0) return { counters: new Map(), revision: Infinity };
      const rows = await this.counters
        .createQueryBuilder()
        .select([...COLUMN_NAMES, '(SELECT revision FROM change_clock WHERE id = 1) AS revision'])
        .where(`${column} IN (:...targets)`, { targets })
        .getRawMany<CounterRow & { revision: Integer }>();
      const counters = new Map(rows.map(counterOf).map((counter) => [counter[column], counter]));
      return { counters, revision: Number(rows[0]?.revision ?? Infinity) };
    }, MAX_BATCH);
  }
}
