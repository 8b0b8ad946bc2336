import { Problem, type ProblemCode } from '#cache';
import { toQuotedJson } from '../../common/index.js';
import type { Codec } from '../../idempotency/index.js';
import type { Counter } from '../num-info.entity.js';

/** What a command did. A refusal is an outcome too: it is recorded and replayed like any other. */
export interface Outcome {
  /** Per step, the counter as that step left it, or null where it was deleted. */
  items: (Counter | null)[];
  created?: boolean;
  deleted?: number;
  more?: boolean;
  refusal?: Problem;
  replayed?: boolean;
}

interface StoredOutcome extends Omit<Outcome, 'refusal'> {
  refusal?: { code: ProblemCode; detail: string; facts: Record<string, unknown> };
}

export const refused = (refusal: Problem): Outcome => ({ items: [], refusal });

/** The form in which idempotency records hold an outcome. */
export const OUTCOMES: Codec<Outcome> = { encode: encodeOutcome, decode: decodeOutcome };

function encodeOutcome({ refusal, ...outcome }: Outcome): string {
  return toQuotedJson({
    ...outcome,
    refusal: refusal && { code: refusal.code, detail: refusal.message, facts: refusal.facts },
  } satisfies StoredOutcome);
}

function decodeOutcome(text: string): Outcome {
  const revive = (name: string, value: string | null) =>
    name === 'current' && value ? BigInt(value) : value;
  const { refusal, items, ...outcome } = JSON.parse(text, revive) as StoredOutcome;
  return {
    ...outcome,
    items: items.map((item) => item && { ...item, info_num: BigInt(item.info_num) }),
    refusal: refusal && new Problem(refusal.code, refusal.detail, refusal.facts),
  };
}
