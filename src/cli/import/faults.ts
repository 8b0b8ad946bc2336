import { StartError } from '#cache';

const MAX_SHOWN = 50;

/** Names bad rows as they are found. */
export class Faults {
  private count = 0;

  add(place: string, cause: string): void {
    if (++this.count <= MAX_SHOWN) console.error(`${place}: ${cause}`);
  }

  throwIfAny(): void {
    const { count } = this;
    if (count === 0) return;
    const shown = count > MAX_SHOWN ? `; the first ${MAX_SHOWN} are above` : '';
    throw new StartError(`Nothing was written, since there are bad rows (${count}${shown}).`);
  }
}
