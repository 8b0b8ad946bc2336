import { createHash } from 'node:crypto';

const MODULUS = 2 ** 31 - 1;

/** A Lehmer generator: the same seed gives the same choices. */
export class Random {
  private state: number;

  constructor(seed: string) {
    this.state = (createHash('sha256').update(seed).digest().readUInt32BE() % (MODULUS - 1)) + 1;
  }

  fraction(): number {
    this.state = (this.state * 48_271) % MODULUS;
    return this.state / MODULUS;
  }

  below(limit: number): number {
    return Math.floor(this.fraction() * limit);
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  /** Favours the first items, so that some are hot and others stay cached for long. */
  pickSkewed<T>(items: readonly T[]): T {
    return items[Math.floor(this.fraction() ** 4 * items.length)];
  }

  shuffled<T>(items: readonly T[]): T[] {
    const rest = [...items];
    return items.map(() => rest.splice(this.below(rest.length), 1)[0]);
  }
}
