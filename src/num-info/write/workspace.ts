import { Problem } from '#cache';
import type { Target } from '../keys.js';
import type { Counter } from '../num-info.entity.js';
import type { Command, DeleteByPrefix, Step } from './commands.js';
import { decide, keyExists } from './decide.js';
import { refused, type Outcome } from './outcome.js';

/** One row's passage through a batch. */
export interface Row {
  readonly before: Counter | null;
  after: Counter | null;
  /** For a new row: every state that was handed out before its id was known. */
  readonly drafts: Counter[];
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

  private readonly live = new Map<Target, Row>();

  /** `crowded` holds the prefix deletions that match more rows than were locked for them. */
  constructor(
    locked: Counter[],
    private readonly crowded: ReadonlySet<DeleteByPrefix> = new Set(),
  ) {
    for (const counter of locked) {
      if (this.live.has(counter.id)) continue;
      const row = { before: counter, after: counter, drafts: [] };
      this.rows.push(row);
      this.live.set(counter.id, row).set(counter.info_key, row);
    }
  }

  apply(command: Command): Outcome {
    if (command.op === 'transaction') return this.transact(command.steps);
    if (command.op === 'delete_by_prefix') return this.deleteByPrefix(command);

    const current = this.find(command.target);
    const next = decide(command, current);
    if (next instanceof Problem) return refused(next);
    if (current && next && next.info_key !== current.info_key && this.live.has(next.info_key)) {
      return refused(keyExists(next.info_key));
    }
    this.store(command.target, next);
    return { items: [next], created: !current };
  }

  /** Decides every step before it stores any. */
  private transact(steps: Step[]): Outcome {
    const pending = new Map<Target, Counter | null>();
    const items = [];
    for (const [index, step] of steps.entries()) {
      const { target } = step;
      const next = decide(
        step,
        pending.has(target) ? (pending.get(target) ?? null) : this.find(target),
      );
      if (next instanceof Problem) {
        const facts = { ...next.facts, operation_index: index };
        return refused(new Problem(next.code, next.message, facts));
      }
      pending.set(target, next);
      items.push(next);
    }
    for (const [index, { target }] of steps.entries()) this.store(target, items[index] ?? null);
    return { items };
  }

  private deleteByPrefix(command: DeleteByPrefix): Outcome {
    const keys = [...this.live.keys()].filter(
      (target) => typeof target === 'string' && target.startsWith(command.prefix),
    );
    const doomed = keys.slice(0, command.limit);
    for (const key of doomed) this.store(key, null);
    const more = keys.length > doomed.length || this.crowded.has(command);
    return { items: [], deleted: doomed.length, more };
  }

  private find(target: Target): Counter | null {
    return this.live.get(target)?.after ?? null;
  }

  private store(target: Target, next: Counter | null): void {
    const row = this.live.get(target);
    if (!row?.after) {
      this.insert(String(target), next);
      return;
    }
    const { id, info_key: key } = row.after;
    row.after = next;
    if (next && !row.before) row.drafts.push(next);
    if (next?.info_key === key) return;

    this.live.delete(key);
    if (next) this.live.set(next.info_key, row);
    else this.live.delete(id);
    this.moves.push(next ? { kind: 'rename', key, to: next.info_key } : { kind: 'delete', key });
  }

  private insert(key: string, counter: Counter | null): void {
    const row = { before: null, after: counter, drafts: counter ? [counter] : [] };
    this.rows.push(row);
    this.moves.push({ kind: 'insert', key, row });
    // An absent row cannot be locked. Inserting and deleting it proves that it is still absent.
    if (counter) this.live.set(key, row);
    else this.moves.push({ kind: 'delete', key });
  }
}
