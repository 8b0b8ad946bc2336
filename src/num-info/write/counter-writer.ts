import { setImmediate as endOfTurn } from 'node:timers/promises';
import { Injectable, Logger } from '@nestjs/common';
import { EventEmitter2 } from '@nestjs/event-emitter';
import {
  Committer,
  Database,
  Problem,
  type Admit,
  type BatchWriter,
  type Committed,
  type Results,
  type RowStates,
  type Sql,
  type Tag,
  type Transaction,
} from '#cache';
import { Settings } from '../../config/index.js';
import { Ledger } from '../../idempotency/index.js';
import { HISTORY, keyOfChange, record, type Recorded } from '../history/recording.js';
import { TABLE, type Target } from '../keys.js';
import { areEqual, counterOf, type Counter, type CounterRow } from '../num-info.entity.js';
import { CountersChanged, CountersChanging, type CounterChange } from '../num-info.events.js';
import { ChangeFeed } from '../read/change-feed.js';
import { RuleBook } from '../rules/rule-book.js';
import { stepsOf, weightOf, type Command, type DeleteByPrefix, type Expire } from './commands.js';
import { confinedReplay } from './confinement.js';
import { CounterTable } from './counter-table.js';
import { fingerprintOf } from './fingerprint.js';
import { HotCounters } from './hot-counters.js';
import { OUTCOMES, refused, type Outcome } from './outcome.js';
import { isDue, Workspace, type Author, type Row } from './workspace.js';

export interface Write extends Author {
  command: Command | Expire;
  idempotencyKey?: string;
  /** Gives what is committed with the write, unless that is refused. The commit waits for it. */
  alongside?: () => Promise<Sql[]>;
}

/** Writes one batch: lock the rows, apply each request in memory, store what changed. */
@Injectable()
export class CounterWriter implements BatchWriter<Write, Outcome> {
  private readonly logger = new Logger('Counters');

  constructor(
    private readonly settings: Settings,
    private readonly database: Database,
    private readonly committer: Committer,
    private readonly table: CounterTable,
    private readonly events: EventEmitter2,
    private readonly feed: ChangeFeed,
    private readonly book: RuleBook,
    private readonly hot: HotCounters,
  ) {}

  weightOf({ command }: Write): number {
    if ('steps' in command) return weightOf(command.steps);
    // Most prefixes hold far fewer rows than the limit, and deleting a row is cheap.
    return command.op === 'delete_by_prefix' ? Math.ceil(command.limit / 4) : 1;
  }

  rowsOf({ command }: Write): Target[] {
    if (command.op === 'expire') return command.targets;
    const targets = stepsOf(command).map((step) => step.target);
    const renamed = command.op === 'update' && command.input.info_key;
    return renamed ? [...targets, renamed] : targets;
  }

  probe(targets: Target[]): Promise<RowStates> {
    return this.table.probe(targets);
  }

  riskOf({ command, idempotencyKey }: Write): string | undefined {
    if (command.op === 'delete_by_prefix') return 'range';
    return idempotencyKey === undefined ? undefined : 'new record';
  }

  async write(writes: Write[], admit: Admit<Write>): Promise<Committed<Outcome[]>> {
    let changes: CounterChange[] = [];
    let rows: Row[] = [];
    const committed = await this.committer.commit(async (transaction, token) => {
      const plan = await this.plan(transaction, writes, admit);
      ({ changes, rows } = plan);
      return { ...plan, data: changes.length > 0 ? this.feed.describe(token, changes) : undefined };
    });
    if (changes.length > 0) void committed.acknowledged.then(() => this.announce(changes));
    this.hot.count(rows);
    return committed;
  }

  private async plan(transaction: Transaction, writes: Write[], admit: Admit<Write>) {
    const { workspace, ledger, targets } = await this.lock(transaction, writes);
    // A hot row is long waited for, and those who came for it meanwhile need no turn of their own.
    const joining = admit(
      (write) => !this.riskOf(write) && this.rowsOf(write).every((row) => targets.has(row)),
    );
    const alongside: (() => Promise<Sql[]>)[] = [];
    const result = [...writes, ...joining].map((write) => {
      const outcome = apply(write, workspace, ledger);
      if (write.alongside && !outcome.refusal) alongside.push(write.alongside);
      return outcome;
    });
    if (workspace.moves.length > 0) await this.table.move(transaction, workspace.moves);

    const more: Sql[] = [];
    for (const statements of alongside) more.push(...(await statements()));
    const changes = workspace.rows.filter(({ before, after }) => !areEqual(before, after));
    return {
      result,
      changes,
      rows: workspace.rows,
      statements: [
        ...this.table.update(changes),
        ...ledger.save(this.settings.idempotencyTtlMs),
        ...more,
      ],
      inOrder: record(workspace.history, this.database.dialect),
      tags: withHistory(await this.tagsOf(changes), changes, workspace.history),
    };
  }

  private async lock(transaction: Transaction, writes: Write[]) {
    const targets = new Set<Target>();
    const purges: DeleteByPrefix[] = [];
    const keys: string[] = [];
    for (const write of writes) {
      const { command, idempotencyKey } = write;
      if (idempotencyKey !== undefined) keys.push(idempotencyKey);
      if (command.op === 'delete_by_prefix') purges.push(command);
      for (const target of this.rowsOf(write)) targets.add(target);
    }
    const locks = [
      ...purges.map((purge) => this.table.lockPrefix(purge)),
      ...this.table.lock(targets),
    ];
    const results = await transaction.run([...locks, this.book.check, ...Ledger.find(keys)]);
    const context = await this.book.contextOf(transaction, results[locks.length]);
    const counters = countersIn(results.slice(0, locks.length));

    const due = counters.filter((counter) => isDue(counter, context.now));
    const unlocked = due.flatMap(({ returns_to: key }) => (key && !targets.has(key) ? key : []));
    const others =
      unlocked.length > 0 ? await transaction.run(this.table.lock(new Set(unlocked))) : [];
    const crowded = purges.filter((purge, index) => (results[index]?.length ?? 0) > purge.limit);
    const workspace = new Workspace(
      [...counters, ...countersIn(others)],
      context,
      new Set(crowded),
    );
    for (const { info_key } of due.sort(byExpiry)) workspace.expire(info_key);
    const ledger = new Ledger(results.slice(locks.length + 1), context.now, OUTCOMES);
    return { workspace, targets, ledger };
  }

  private async tagsOf(changes: CounterChange[]): Promise<Set<Tag>> {
    const event = new CountersChanging(changes);
    if (changes.length === 0) return event.tags;
    // A listener may be waiting for a later write, so the commit waits for none that is not done.
    const heard = this.events.emitAsync(CountersChanging.event, event);
    if (!(await settlesAtOnce(heard))) {
      this.logger.warn('A CountersChanging listener was not waited for; use CountersChanged');
    }
    // Nest attaches listeners only after every onModuleInit, where a module may already write.
    return event.tags.size > 0 ? event.tags : new Set([TABLE]);
  }

  private announce(changes: CounterChange[]): void {
    this.events
      .emitAsync(CountersChanged.event, new CountersChanged(changes))
      .catch((error: unknown) => this.logger.error('A CountersChanged listener failed', error));
  }
}

function apply(write: Write, workspace: Workspace, ledger: Ledger<Outcome>): Outcome {
  const { command, idempotencyKey: key, reach } = write;
  if (command.op === 'expire')
    return { items: [], deleted: Number(workspace.expired.has(command.targets[0] as string)) };
  if (key === undefined) return workspace.apply(command, write);
  const fingerprint = fingerprintOf(command);
  const earlier = ledger.recall(key, fingerprint);
  if (earlier instanceof Problem) return refused(earlier);
  if (earlier) return confinedReplay(command, earlier, reach);
  const outcome = workspace.apply(command, write);
  if (outcome.refusal?.code !== 'invalid_request') ledger.record(key, fingerprint, outcome);
  return outcome;
}

// `flat` takes several times as long.
const countersIn = (results: Results) =>
  ([] as CounterRow[]).concat(...(results as CounterRow[][])).map(counterOf);

const byExpiry = (a: Counter, b: Counter) =>
  Date.parse(a.expires_at ?? '') - Date.parse(b.expires_at ?? '');

/** Changes that cancel out leave a counter's own tags unnamed. */
function withHistory(tags: Set<Tag>, changes: CounterChange[], history: Recorded[]): Set<Tag> {
  if (history.length === 0) return tags;
  const named = new Set(
    changes.flatMap(({ before, after }) => [before?.info_key, after?.info_key]),
  );
  return history.every((change) => named.has(keyOfChange(change))) ? tags : tags.add(HISTORY);
}

/** Whether the work ends within this turn of the event loop. If it fails by then, so does this. */
const settlesAtOnce = (work: Promise<unknown>) =>
  Promise.race([work.then(() => true), endOfTurn(false)]);
