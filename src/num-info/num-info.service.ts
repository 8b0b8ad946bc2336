import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import {
  CacheService,
  GroupCommit,
  noteSeparateWrite,
  readWithin,
  Settlement,
  type Presence,
  type Query,
  type Read,
} from '#cache';
import { confine, type Caller } from '../access/index.js';
import { checked, identifier, type Input } from '../common/index.js';
import { recordId } from '../idempotency/index.js';
import { HistoryQueries } from './history/history-queries.js';
import type * as History from './history/history.dto.js';
import { prefixTag, targetOf, type Target } from './keys.js';
import type { Counter } from './num-info.entity.js';
import { CounterQueries } from './read/counter-queries.js';
import type { CounterQuery } from './read/counter-query.js';
import { CounterWatcher, type WatchEvent } from './read/counter-watcher.js';
import type * as Reads from './read/read.dto.js';
import type * as Rule from './rules/rule.dto.js';
import { Rules } from './rules/rules.js';
import { commands, type Command, type VersionConditions } from './write/commands.js';
import { confined } from './write/confinement.js';
import { CounterWriter, type Write } from './write/counter-writer.js';
import { resultsOf, type Outcome } from './write/outcome.js';
import type * as Writes from './write/write.dto.js';

export interface WriteOptions {
  /** A repeat with the same key gets the first outcome, and changes nothing. */
  idempotencyKey?: string;
  when?: VersionConditions;
  /** Who the history says made the write. */
  actor?: string;
}

/** The counters, for transports and modules. Refusals are thrown as `Problem`s; results are copies. */
@Injectable()
export class NumInfoService implements OnApplicationBootstrap {
  private readonly writes: GroupCommit<Write, Outcome>;

  constructor(
    private readonly cache: CacheService,
    private readonly settlement: Settlement,
    /** For transports, which pass what these give to `read`. */
    readonly queries: CounterQueries,
    private readonly watcher: CounterWatcher,
    private readonly changes: HistoryQueries,
    private readonly rules: Rules,
    writer: CounterWriter,
  ) {
    this.writes = new GroupCommit(writer);
  }

  /** @internal The first reads would have to wait until the other members have been heard. */
  async onApplicationBootstrap(): Promise<void> {
    await this.settlement.of([prefixTag('')]).catch(() => undefined);
  }

  get queueDepth(): number {
    return this.writes.depth;
  }

  /** A number is an id, and a string is a key. */
  async get(target: Target): Promise<Counter | null> {
    return copy(await this.valueFor(this.queries.one(targetOf(target))));
  }

  async lookup(keys: readonly string[]): Promise<Reads.CounterItems> {
    return withCopies(await this.valueFor(this.queries.lookup({ key: keys })));
  }

  async list(input?: Input<Reads.ListDto>): Promise<Reads.CounterPage> {
    return withCopies(await this.valueFor(this.queries.list(input)));
  }

  async rank(key: string, input?: Input<Reads.RankDto>): Promise<Reads.CounterRank | null> {
    const rank = await this.valueFor(this.queries.rank(key, input));
    return rank && withCopies(rank);
  }

  async sum(input?: Input<Reads.PrefixDto>): Promise<Reads.CounterSum> {
    return copy(await this.valueFor(this.queries.sum(input)));
  }

  watch(keys: readonly string[], signal: AbortSignal): AsyncGenerator<WatchEvent> {
    return this.stream({ key: keys }, signal);
  }

  /** With `wait_ms`, it waits no longer once the signal has aborted. */
  async history(
    input: Input<History.HistoryDto>,
    signal?: AbortSignal,
  ): Promise<History.HistoryPage> {
    const isPresent = signal && (() => !signal.aborted);
    return withCopies(await this.valueFor(this.changes.history(input), isPresent));
  }

  async series(input: Input<History.SeriesDto>): Promise<History.Series> {
    return withCopies(await this.valueFor(this.changes.series(input)));
  }

  async getRule(prefix: string): Promise<Rule.PrefixRule | null> {
    return copy(await this.valueFor(this.rules.one(prefix)));
  }

  async listRules(input?: Input<Rule.RuleListDto>): Promise<Rule.RulePage> {
    return withCopies(await this.valueFor(this.rules.list(input)));
  }

  setRule(prefix: string, input: Input<Rule.RuleDto>): Promise<Rule.PrefixRule> {
    noteSeparateWrite();
    return this.rules.set(prefix, input);
  }

  deleteRule(prefix: string): Promise<void> {
    noteSeparateWrite();
    return this.rules.delete(prefix);
  }

  async create(input: Input<Writes.CreateDto>, options?: WriteOptions): Promise<Counter> {
    return this.change(commands.create(input), options);
  }

  async set(key: string, input: Input<Writes.SetDto>, options?: WriteOptions): Promise<Counter> {
    return this.change(commands.set(key, input, options?.when), options);
  }

  async increment(key: string, input?: Input<Writes.IncrementDto>, options?: WriteOptions) {
    return this.change(commands.increment(key, input, options?.when), options);
  }

  async update(target: Target, input: Input<Writes.UpdateDto>, options?: WriteOptions) {
    return this.change(commands.update(target, input, options?.when), options);
  }

  async delete(target: Target, options?: WriteOptions & Writes.ReasonDto): Promise<void> {
    await this.run(commands.delete(target, { reason: options?.reason }, options?.when), options);
  }

  async transact(
    input: Input<Writes.TransactionDto>,
    options?: WriteOptions,
  ): Promise<Reads.CounterItems> {
    const { items } = await this.run(commands.transaction(input), options);
    return withCopies({ items });
  }

  async batch(input: Input<Writes.BatchDto>, options?: WriteOptions): Promise<Reads.BatchResults> {
    return { results: resultsOf(withCopies(await this.run(commands.batch(input), options))) };
  }

  async deleteByPrefix(input: Input<Writes.DeleteByPrefixDto>, options?: WriteOptions) {
    const { deleted = 0, more = false } = await this.run(commands.deleteByPrefix(input), options);
    return { deleted, more } satisfies Reads.CountersDeleted;
  }

  /** For transports: the shared entry, and the level that had it. */
  read<Value>(query: CounterQuery<Value>, caller?: Presence): Promise<Read<Value>> {
    return query.wait?.(caller) ?? this.cache.read(query, caller);
  }

  /** The same for a caller, whom the transport must then show only what `checkValue` passes. */
  readFor<Value>(
    caller: Caller,
    query: CounterQuery<Value>,
    isPresent: Presence,
  ): Promise<Read<Value>> {
    confine(caller, query.reveals());
    const { revocation } = caller;
    if (!revocation || !query.wait) return this.read(query, isPresent);
    return revocation.race(this.read(query, () => isPresent() && !revocation.hasHappened));
  }

  /** What `read` gives, if it takes no I/O. */
  peek<Value>(query: Query<Value>): Read<Value> | undefined {
    return this.cache.peek(query);
  }

  /** For transports, which pass on what their caller sent. */
  stream(
    input: Input<Reads.WatchDto>,
    signal: AbortSignal,
    caller?: Caller,
  ): AsyncGenerator<WatchEvent> {
    return this.watcher.watch(input, signal, caller);
  }

  /** For transports, which must also tell whether an outcome, a refusal too, was replayed. */
  execute(command: Command, idempotencyKey?: string, caller?: Partial<Caller>): Promise<Outcome> {
    const { name: actor, guest, reach, space } = caller ?? {};
    if (idempotencyKey !== undefined) {
      idempotencyKey = recordId(idempotencyKey, guest && 'guest', space);
    }
    if (reach) command = confined(command, reach);
    return this.writes.submit({ command, idempotencyKey, actor, reach });
  }

  private valueFor<Value>(query: CounterQuery<Value>, caller?: Presence): Promise<Value> {
    return readWithin(() => this.read(query, caller));
  }

  private async run(command: Command, options?: WriteOptions): Promise<Outcome> {
    noteSeparateWrite();
    const { idempotencyKey, actor: name } = options ?? {};
    if (name !== undefined) checked(identifier, 'actor', name);
    const outcome = await this.execute(command, idempotencyKey, { name });
    if (outcome.refusal) throw outcome.refusal;
    return outcome;
  }

  private async change(command: Command, options?: WriteOptions): Promise<Counter> {
    return copy((await this.run(command, options)).items[0] as Counter);
  }
}

const copy = <Value extends object | null>(value: Value): Value => value && { ...value };

const withCopies = <Value extends { items: readonly (object | null)[] }>(value: Value): Value => ({
  ...value,
  items: value.items.map(copy),
});
