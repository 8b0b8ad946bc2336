import type { Tally, TallyOperation } from './tally.dto.js';

export interface Outcome {
  verdict: 'done' | 'created' | 'exists' | 'overflow' | 'not_stored';
  /** As the operation left it, or as a delete found it. */
  tally?: Tally;
}

export abstract class TallyStore {
  /** Runs the operations with nothing between them. One that fails leaves the others applied. */
  abstract run(operations: TallyOperation[]): Promise<Outcome[]>;
}

export const sumOf = (amounts: bigint[]) => amounts.reduce((sum, amount) => sum + amount, 0n);
