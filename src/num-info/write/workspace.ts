import { Problem } from '#cache';
import type { Reach } from '../../access/index.js';
import { fitsInt64 } from '../../common/index.js';
import type { Cause, Recorded } from '../history/recording.js';
import type { Target } from '../keys.js';
import { areEqual, timeOf, type Counter } from '../num-info.entity.js';
import { timesOf, type Command, type DeleteByPrefix, type Step } from './commands.js';
import { objectionToRow } from './confinement.js';
import { decide, fresh, keyExists, type Context } from './decide.js';
import { refused, type Outcome } from './outcome.js';

/** How long a hold waits whose units do not fit in their target. */
const POSTPONE_MS = 60_000;

export interface Author {
  /** Who the history says made the write. */
  actor?: string;
  /** Present if its API key is limited to some prefixes. */
  reach?: Reach;
}

/** One row's passage through a batch. */
export interface Row {
  readonly before: Counter | null;
  after: Counter | null;
  /** For a new row: every state that was handed out before its id was known. */
  readonly drafts: Counter[];
  /** How many writes of the batch it has taken. */
  writes: number;
}

/** A change to which keys exist. These must reach the unique index in their order. */
export type Move =
  | { kind: 'insert'; key: string; row: Row }
  | { kind: 'delete'; key: string }
  | { kind: 'rename'; key: string; to: string };

/** The locked rows of a batch, to which its commands are applied in memory, in arrival order. */
export class Workspace {
  readonly rows: Row[] = [];
  readonly moves: Move[] = [];
  /** The changes that a rule keeps, in their order. */
  readonly history: Recorded[] = [];

  readonly expired = new Set<string>();

  private readonly live = new Map<Target, Row>();

  /** `crowded` holds the prefix deletions that match more rows than were locked for them. */
  constructor(
    locked: Counter[],
    private readonly context: Context,
    private readonly crowded: ReadonlySet<DeleteByPrefix> = new Set(),
  ) {
    for (const counter of locked) {
      if (this.live.has(counter.id)) continue;
      const row = { before: counter, after: counter, drafts: [], writes: 0 };
      this.rows.push(row);
      this.live.set(counter.id, row).set(counter.info_key, row);
    }
  }

  /** Does nothing unless the counter is due. A hold's target must be locked too. */
  expire(key: string): void {
    const counter = this.find(key);
    if (!counter || !isDue(counter, this.context.now)) return;
    this.expired.add(key);
    const { info_num, returns_to } = counter;
    if (returns_to === undefined || returns_to === counter.info_key) {
      this.store(key, null, { op: 'expire' });
      return;
    }
    // Units must not go with a target that is due. One that is a hold passes them on.
    if (this.find(returns_to)?.returns_to === undefined) this.expire(returns_to);
    const target = this.find(returns_to) ?? fresh(returns_to, this.context);
    const sum = target.info_num + info_num;
    if (fitsInt64(sum)) {
      this.store(key, null, { op: 'expire' });
      const cause = { op: 'return', reason: counter.info_key } as const;
      if (info_num !== 0n) this.store(returns_to, { ...target, info_num: sum }, cause);
    } else {
      const expires_at = timeOf(this.context.now + POSTPONE_MS);
      this.store(
        key,
        { ...counter, expires_at },
        { op: 'update', reason: 'its return would overflow' },
      );
    }
  }

  apply(command: Command, author: Author = {}): Outcome {
    const { actor, reach } = author;
    if (command.op === 'transaction') return this.transact(command.steps, author);
    if (command.op === 'batch') return this.batch(command.steps, author);
    if (command.op === 'delete_by_prefix') return this.deleteByPrefix(command, actor);

    const current = this.find(command.target);
    const next = objectionToRow(command, current, reach) ?? decide(command, current, this.context);
    if (next instanceof Problem) return refused(next);
    if (current && next && next.info_key !== current.info_key && this.live.has(next.info_key)) {
      return refused(keyExists(next.info_key));
    }
    this.store(command.target, next, causeOf(command, actor));
    return { items: [next], created: !current };
  }

  private batch(steps: (Step | Problem)[], author: Author): Outcome {
    const refusals: Record<number, Problem> = {};
    const items = steps.map((step, index) => {
      const { items, refusal } =
        step instanceof Problem ? refused(step) : this.repeat(step, author);
      if (refusal) refusals[index] = refusal;
      return items[0] ?? null;
    });
    return { items, refusals };
  }

  /** Applies a step its number of times, or until it is refused. */
  private repeat(step: Step, author: Author): Outcome {
    let last = this.apply(step, author);
    for (let applied = 1; applied < timesOf(step) && !last.refusal; applied++) {
      const all = applied === 1 && this.applyAsOne(step, timesOf(step) - 1, author);
      if (all) return all;
      const next = this.apply(step, author);
      last = next.refusal ? { ...last, refusal: withFacts(next.refusal, { applied }) } : next;
    }
    return last;
  }

  /** If their sum keeps within the bounds, so does each increment. Only a history could tell. */
  private applyAsOne(step: Step, times: number, author: Author): Outcome | undefined {
    if (step.op !== 'increment' || this.context.rules.for(step.target).history_days)
      return undefined;
    const { min, max, by } = step.input;
    const input = { by: by * BigInt(times), min, max, create: false };
    const outcome = this.apply({ ...step, input }, author);
    if (outcome.refusal) return undefined;
    (this.live.get(step.target) as Row).writes += times - 1;
    return outcome;
  }

  /** Decides every step before it stores any. */
  private transact(steps: Step[], { actor, reach }: Author): Outcome {
    const pending = new Map<Target, Counter | null>();
    const items = [];
    for (const [index, step] of steps.entries()) {
      const { target } = step;
      const current = pending.has(target) ? (pending.get(target) ?? null) : this.find(target);
      const next = objectionToRow(step, current, reach) ?? decide(step, current, this.context);
      if (next instanceof Problem) return refused(withFacts(next, { operation_index: index }));
      pending.set(target, next);
      items.push(next);
    }
    for (const [index, step] of steps.entries()) {
      this.store(step.target, items[index] ?? null, causeOf(step, actor));
    }
    return { items };
  }

  private deleteByPrefix(command: DeleteByPrefix, actor?: string): Outcome {
    const { now } = this.context;
    // A hold that was locked only as another's target may be due, and must still return.
    const keys = [...this.live].flatMap(([target, { after }]) =>
      typeof target === 'string' && target.startsWith(command.prefix) && !isDue(after, now)
        ? target
        : [],
    );
    const doomed = keys.slice(0, command.limit);
    for (const key of doomed)
      this.store(key, null, { op: 'delete', actor, reason: command.reason });
    const more = keys.length > doomed.length || this.crowded.has(command);
    return { items: [], deleted: doomed.length, more };
  }

  private find(target: Target): Counter | null {
    return this.live.get(target)?.after ?? null;
  }

  private store(target: Target, next: Counter | null, cause: Cause): void {
    const row = this.live.get(target);
    this.record(row?.after ?? null, next, cause);
    if (!row?.after) {
      this.insert(String(target), next);
      return;
    }
    const { id, info_key: key } = row.after;
    row.after = next;
    row.writes++;
    if (next && !row.before) row.drafts.push(next);
    if (next?.info_key === key) return;

    this.live.delete(key);
    if (next) this.live.set(next.info_key, row);
    else this.live.delete(id);
    this.moves.push(next ? { kind: 'rename', key, to: next.info_key } : { kind: 'delete', key });
  }

  /** A rename leaves one key and comes to another, so that the history of each adds up. */
  private record(before: Counter | null, after: Counter | null, cause: Cause): void {
    if (before && after && before.info_key !== after.info_key) {
      this.record(before, null, { ...cause, op: 'rename' });
      this.record(null, after, { ...cause, op: 'rename' });
      return;
    }
    const days = this.context.rules.for((before ?? after)?.info_key ?? '').history_days;
    if (days && !areEqual(before, after)) this.history.push({ before, after, cause, days });
  }

  private insert(key: string, counter: Counter | null): void {
    const row = { before: null, after: counter, drafts: counter ? [counter] : [], writes: 1 };
    this.rows.push(row);
    this.moves.push({ kind: 'insert', key, row });
    // An absent row cannot be locked. Inserting and deleting it proves that it is still absent.
    if (counter) this.live.set(key, row);
    else this.moves.push({ kind: 'delete', key });
  }
}

export const isDue = (counter: Counter | null, now: number) =>
  counter?.expires_at !== undefined && Date.parse(counter.expires_at) <= now;

const withFacts = ({ code, message, facts }: Problem, more: object) =>
  new Problem(code, message, { ...facts, ...more });

const causeOf = ({ op, input }: Step, actor?: string): Cause => ({
  op,
  actor,
  reason: input.reason,
});
