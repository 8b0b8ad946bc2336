import { Problem, type ProblemCode } from '#cache';
import { toQuotedJson } from '../../common/index.js';
import type { Codec } from '../../idempotency/index.js';
import { areEqualButForValue, type Counter } from '../num-info.entity.js';
import type { BatchResults } from '../read/read.dto.js';

/** What a command did. A refusal is an outcome too: it is recorded and replayed like any other. */
export interface Outcome {
  /** Per step, the counter as that step left it, or null where it was deleted. */
  items: (Counter | null)[];
  created?: boolean;
  deleted?: number;
  more?: boolean;
  refusal?: Problem;
  /** Of the steps of a batch, by index. One that was `applied` some times has an item too. */
  refusals?: Record<number, Problem>;
  replayed?: boolean;
}

type StoredProblem = { code: ProblemCode; detail: string; facts: Record<string, unknown> };

/** A counter, or the index of an earlier item from which it differs only by this value. */
type StoredItem = StoredCounter | null | [index: number, value: string];
/** Its value is a string once it is in JSON. */
type StoredCounter = Omit<Counter, 'info_num'> & { info_num: bigint | string };

interface StoredOutcome extends Omit<Outcome, 'items' | 'refusal' | 'refusals'> {
  items: StoredItem[];
  refusal?: StoredProblem;
  refusals?: Record<number, StoredProblem>;
}

export const refused = (refusal: Problem): Outcome => ({ items: [], refusal });

/** Per step of a batch: its counter, null for a delete, or why it was refused. */
export const resultsOf = ({ items, refusals = {} }: Outcome): BatchResults['results'] =>
  items.map((item, index) => {
    const refusal = refusals[index];
    if (!refusal) return item;
    const { status, code, message } = refusal;
    // It is stored among the facts, but is not one that the step would get alone.
    const { applied, ...facts } = refusal.facts;
    const error = { status, code, detail: message, ...facts };
    return item ? { error, applied: applied as number, counter: item } : { error };
  });

/** The form in which idempotency records hold an outcome. */
export const OUTCOMES: Codec<Outcome> = { encode: encodeOutcome, decode: decodeOutcome };

const storedOf = ({ code, message, facts }: Problem) => ({ code, detail: message, facts });
const problemOf = ({ code, detail, facts }: StoredProblem) => new Problem(code, detail, facts);

const mapped = <From, To>(values: Record<number, From>, convert: (value: From) => To) =>
  Object.fromEntries(Object.entries(values).map(([index, value]) => [index, convert(value)]));

/** A batch names few counters many times, and its record is kept for a day. */
function shortened(items: Outcome['items']): StoredItem[] {
  const lastWhole = new Map<number, number>();
  return items.map((item, index) => {
    if (!item) return item;
    const like = lastWhole.get(item.id);
    if (like !== undefined && areEqualButForValue(items[like] as Counter, item))
      return [like, String(item.info_num)];
    lastWhole.set(item.id, index);
    return item;
  });
}

function encodeOutcome({ refusal, refusals, ...outcome }: Outcome): string {
  return toQuotedJson({
    ...outcome,
    // 0.1.0 may replay any other record.
    items: refusals ? shortened(outcome.items) : outcome.items,
    refusal: refusal && storedOf(refusal),
    refusals: refusals && mapped(refusals, storedOf),
  } satisfies StoredOutcome);
}

function decodeOutcome(text: string): Outcome {
  const revive = (name: string, value: string | null) =>
    name === 'current' && value ? BigInt(value) : value;
  const { refusal, refusals, items, ...outcome } = JSON.parse(text, revive) as StoredOutcome;
  return {
    ...outcome,
    items: items.map((item) => {
      if (!Array.isArray(item)) return item && { ...item, info_num: BigInt(item.info_num) };
      return { ...(items[item[0]] as StoredCounter), info_num: BigInt(item[1]) };
    }),
    refusal: refusal && problemOf(refusal),
    refusals: refusals && mapped(refusals, problemOf),
  };
}
