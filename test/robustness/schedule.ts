import { Random } from './random.js';

export interface Step {
  /** One fault, or two that overlap, each with a number that picks its victim. */
  strikes: { fault: string; victim: number }[];
  lastsMs: number;
  /** The calm that follows recovery. */
  calmMs: number;
}

export interface Pace {
  longestFaultMs: number;
  longestCalmMs: number;
  /** How often a fault has a second one beside it, from 0 to 1. */
  overlap: number;
}

/** Longer than a lease, so that every fault outlasts one. */
const SHORTEST_FAULT_MS = 1_300;

const partOf = (fault: string) => fault.split('-')[0];

/** One round: every fault once, in an order and with victims and lengths that the seed fixes. */
export function planRound(seed: string, round: number, faults: string[], pace: Pace): Step[] {
  const random = new Random(`${seed} round ${round}`);
  return random.shuffled(faults).map((first) => {
    const others = faults.filter((fault) => partOf(fault) !== partOf(first));
    const chosen =
      others.length > 0 && random.chance(pace.overlap) ? [first, random.pick(others)] : [first];
    return {
      strikes: chosen.map((fault) => ({ fault, victim: random.below(1_000) })),
      lastsMs: SHORTEST_FAULT_MS + random.below(pace.longestFaultMs - SHORTEST_FAULT_MS),
      calmMs: random.below(pace.longestCalmMs),
    };
  });
}
