import { Injectable } from '@nestjs/common';
import { EventEmitter2 } from '@nestjs/event-emitter';
import { CacheService } from '../../cache/index.js';
import type { BatchWriter, Plan, Stamp, Tag } from '../../changes/index.js';
import { Settings } from '../../config/index.js';
import type { Transaction } from '../../database/index.js';
import type { Target } from '../keys.js';
import { counterOf, type CounterRow } from '../num-info.entity.js';
import { CountersChanging, type CounterChange } from '../num-info.events.js';
import { CounterQueries } from '../read/counter-queries.js';
import { TABLE } from '../tags.js';
import { stepsOf, type Command, type DeleteByPrefix } from './commands.js';
import { CounterTable } from './counter-table.js';
import { Ledger } from './idempotency.js';
import type { Outcome } from './outcome.js';
import { Workspace } from './workspace.js';

export interface Write {
  command: Command;
  idempotencyKey?: string;
}

/** Writes one batch: lock the rows, apply each request in memory, store what changed. */
@Injectable()
export class CounterWriter implements BatchWriter<Write, Outcome> {
  constructor(
    private readonly settings: Settings,
    private readonly table: CounterTable,
    private readonly events: EventEmitter2,
    private readonly cache: CacheService,
    private readonly queries: CounterQueries,
  ) {}

  weightOf({ command }: Write): number {
    if (command.op === 'transaction') return command.steps.length;
    // Most prefixes hold far fewer rows than the limit, and deleting a row is cheap.
    return command.op === 'delete_by_prefix' ? Math.ceil(command.limit / 4) : 1;
  }

  laneOf({ command }: Write): string {
    return JSON.stringify(stepsOf(command).map((step) => step.target));
  }

  async write(transaction: Transaction, writes: Write[]): Promise<Plan<Outcome[]>> {
    const { workspace, ledger } = await this.lock(transaction, writes);
    const result = writes.map(({ command, idempotencyKey }) =>
      idempotencyKey === undefined
        ? workspace.apply(command)
        : ledger.once(idempotencyKey, command, () => workspace.apply(command)),
    );
    if (workspace.moves.length > 0) await this.table.move(transaction, workspace.moves);

    const changes = workspace.rows.filter(differs);
    return {
      result,
      statements: [...this.table.update(changes), ...ledger.save(this.settings.idempotencyTtlMs)],
      tags: await this.tagsOf(changes),
      onApplied: (stamp) => {
        this.writeThrough(changes, stamp);
      },
    };
  }

  private async lock(transaction: Transaction, writes: Write[]) {
    const targets = new Set<Target>();
    const purges: DeleteByPrefix[] = [];
    const keys: string[] = [];
    for (const { command, idempotencyKey } of writes) {
      if (idempotencyKey !== undefined) keys.push(idempotencyKey);
      if (command.op === 'delete_by_prefix') purges.push(command);
      if (command.op === 'update' && command.input.info_key) targets.add(command.input.info_key);
      for (const step of stepsOf(command)) targets.add(step.target);
    }
    const locks = [
      ...purges.map((purge) => this.table.lockPrefix(purge)),
      ...this.table.lock(targets),
    ];
    const results = await transaction.run([...locks, ...Ledger.find(keys)]);

    const rows = results.slice(0, locks.length).flat() as CounterRow[];
    const crowded = purges.filter((purge, index) => (results[index]?.length ?? 0) > purge.limit);
    return {
      workspace: new Workspace(rows.map(counterOf), new Set(crowded)),
      ledger: new Ledger(results[locks.length] ?? []),
    };
  }

  private async tagsOf(changes: CounterChange[]): Promise<Set<Tag>> {
    const event = new CountersChanging(changes);
    if (changes.length === 0) return event.tags;
    await this.events.emitAsync(CountersChanging.event, event);
    // Nest attaches listeners only after every onModuleInit, where a module may already write.
    return event.tags.size > 0 ? event.tags : new Set([TABLE]);
  }

  private writeThrough(changes: CounterChange[], stamp: Stamp): void {
    for (const { after } of changes) {
      if (!after) continue;
      this.cache.put(this.queries.one(after.info_key), after, stamp);
      this.cache.replace(this.queries.one(after.id), after, stamp);
    }
  }
}

const differs = ({ before, after }: CounterChange) =>
  before?.info_num !== after?.info_num ||
  before?.name !== after?.name ||
  before?.info_key !== after?.info_key;
