import { Injectable } from '@nestjs/common';
import { CacheService, type Query } from '../cache/index.js';
import { GroupCommit } from '../changes/index.js';
import { checked, identifier, type Input } from '../common/index.js';
import { checkRead, checkSeparateWrite } from '../entities/index.js';
import { targetOf, type Target } from './keys.js';
import type { Counter } from './num-info.entity.js';
import { CounterQueries } from './read/counter-queries.js';
import { CounterWatcher, type Sighting } from './read/counter-watcher.js';
import type { ListDto, PrefixDto, RankDto } from './read/read.dto.js';
import type {
  CounterItems,
  CounterPage,
  CounterRank,
  CountersDeleted,
  CounterSum,
} from './results.js';
import { commands, type Command, type VersionConditions } from './write/commands.js';
import { CounterWriter, type Write } from './write/counter-writer.js';
import type { Outcome } from './write/outcome.js';
import type * as Dto from './write/write.dto.js';

export interface WriteOptions {
  /** A repeat with the same key gets the first outcome, and changes nothing. */
  idempotencyKey?: string;
  when?: VersionConditions;
}

/** The counters, for other modules. A refusal is thrown as a `Problem`. Results are copies. */
@Injectable()
export class NumInfoService {
  private readonly writes: GroupCommit<Write, Outcome>;

  constructor(
    private readonly cache: CacheService,
    private readonly queries: CounterQueries,
    private readonly watcher: CounterWatcher,

    writer: CounterWriter,
  ) {
    this.writes = new GroupCommit(writer);
  }

  get queueDepth(): number {
    return this.writes.depth;
  }

  /** A number is an id, and a string is a key. */
  async get(target: Target): Promise<Counter | null> {
    return copy(await this.read(this.queries.one(targetOf(target))));
  }

  async lookup(keys: readonly string[]): Promise<CounterItems> {
    return withCopies(await this.read(this.queries.lookup({ key: keys })));
  }

  async list(input?: Input<ListDto>): Promise<CounterPage> {
    return withCopies(await this.read(this.queries.list(input)));
  }

  async rank(key: string, input?: Input<RankDto>): Promise<CounterRank | null> {
    const rank = await this.read(this.queries.rank(key, input));
    return rank && withCopies(rank);
  }

  async sum(input?: Input<PrefixDto>): Promise<CounterSum> {
    return copy(await this.read(this.queries.sum(input)));
  }

  watch(keys: readonly string[], signal: AbortSignal): AsyncGenerator<Sighting> {
    return this.watcher.watch({ key: keys }, signal);
  }

  async create(input: Input<Dto.CreateDto>, options?: WriteOptions): Promise<Counter> {
    return this.change(commands.create(input), options);
  }

  async set(key: string, input: Input<Dto.SetDto>, options?: WriteOptions): Promise<Counter> {
    return this.change(commands.set(key, input, options?.when), options);
  }

  async increment(key: string, input?: Input<Dto.IncrementDto>, options?: WriteOptions) {
    return this.change(commands.increment(key, input, options?.when), options);
  }

  async update(target: Target, input: Input<Dto.UpdateDto>, options?: WriteOptions) {
    return this.change(commands.update(target, input, options?.when), options);
  }

  async delete(target: Target, options?: WriteOptions): Promise<void> {
    await this.run(commands.delete(target, options?.when), options);
  }

  async transact(input: Input<Dto.TransactionDto>, options?: WriteOptions): Promise<CounterItems> {
    const { items } = await this.run(commands.transaction(input), options);
    return withCopies({ items });
  }

  async deleteByPrefix(input: Input<Dto.DeleteByPrefixDto>, options?: WriteOptions) {
    const { deleted = 0, more = false } = await this.run(commands.deleteByPrefix(input), options);
    return { deleted, more } satisfies CountersDeleted;
  }

  /** For transports, which must also tell whether an outcome, a refusal too, was replayed. */
  execute(command: Command, idempotencyKey?: string, from?: 'guest'): Promise<Outcome> {
    if (idempotencyKey !== undefined) {
      checked(identifier, 'Idempotency-Key', idempotencyKey);
      // No caller's key holds a control character, so guests can neither replay nor take one.
      if (from) idempotencyKey = `${from}\t${idempotencyKey}`;
    }
    return this.writes.submit({ command, idempotencyKey });
  }

  private async read<Value>(query: Query<Value>): Promise<Value> {
    checkRead('num_info');
    return (await this.cache.read(query)).entry.value;
  }

  private async run(command: Command, options?: WriteOptions): Promise<Outcome> {
    checkSeparateWrite();
    const outcome = await this.execute(command, options?.idempotencyKey);
    if (outcome.refusal) throw outcome.refusal;
    return outcome;
  }

  private async change(command: Command, options?: WriteOptions): Promise<Counter> {
    return copy((await this.run(command, options)).items[0] as Counter);
  }
}

const copy = <Value extends object | null>(value: Value): Value => value && { ...value };

const withCopies = <Value extends Pick<CounterItems, 'items'>>(value: Value): Value => ({
  ...value,
  items: value.items.map(copy),
});
