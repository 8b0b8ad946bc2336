import { Problem, type ProblemCode } from '#cache';
import { toQuotedJson } from '../../common/index.js';
import type { Codec } from '../../idempotency/index.js';
import type { Counter } from '../num-info.entity.js';
import type { BatchResults } from '../read/read.dto.js';

/** What a command did. A refusal is an outcome too: it is recorded and replayed like any other. */
export interface Outcome {
  /** Per step, the counter as that step left it, or null where it was deleted. */
  items: (Counter | null)[];
  created?: boolean;
  deleted?: number;
  more?: boolean;
  refusal?: Problem;
  /** Of the steps of a batch, by index. */
  refusals?: Record<number, Problem>;
  replayed?: boolean;
}

type StoredProblem = { code: ProblemCode; detail: string; facts: Record<string, unknown> };

interface StoredOutcome extends Omit<Outcome, 'refusal' | 'refusals'> {
  refusal?: StoredProblem;
  refusals?: Record<number, StoredProblem>;
}

export const refused = (refusal: Problem): Outcome => ({ items: [], refusal });

/** Per step of a batch: its counter, null for a delete, or why it was refused. */
export const resultsOf = ({ items, refusals = {} }: Outcome): BatchResults['results'] =>
  items.map((item, index) => {
    const refusal = refusals[index];
    if (!refusal) return item;
    const { status, code, message, facts } = refusal;
    return { error: { status, code, detail: message, ...facts } };
  });

/** The form in which idempotency records hold an outcome. */
export const OUTCOMES: Codec<Outcome> = { encode: encodeOutcome, decode: decodeOutcome };

const storedOf = ({ code, message, facts }: Problem) => ({ code, detail: message, facts });
const problemOf = ({ code, detail, facts }: StoredProblem) => new Problem(code, detail, facts);

const mapped = <From, To>(values: Record<number, From>, convert: (value: From) => To) =>
  Object.fromEntries(Object.entries(values).map(([index, value]) => [index, convert(value)]));

function encodeOutcome({ refusal, refusals, ...outcome }: Outcome): string {
  return toQuotedJson({
    ...outcome,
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
    items: items.map((item) => item && { ...item, info_num: BigInt(item.info_num) }),
    refusal: refusal && problemOf(refusal),
    refusals: refusals && mapped(refusals, problemOf),
  };
}
