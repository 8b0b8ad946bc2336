import { setImmediate as endOfTurn } from 'node:timers/promises';

/**
 * Runs one job at a time; all who ask meanwhile share the next. Nobody joins a job that has
 * begun, so an answer always reflects a moment after it was asked for.
 */
export class Batcher<Item, Result> {
  private open?: { items: Item[]; result: Promise<Result> };
  private last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly job: (items: Item[]) => Promise<Result>,
    private readonly maxItems = Infinity,
  ) {}

  /** The given items stay together in one job. */
  ask(...items: Item[]): Promise<Result> {
    if (!this.open || this.open.items.length + items.length > this.maxItems) {
      this.open = this.schedule();
    }
    this.open.items.push(...items);
    return this.open.result;
  }

  private schedule() {
    const items: Item[] = [];
    const result = this.last.then(async () => {
      await endOfTurn();
      if (this.open?.items === items) this.open = undefined;
      return this.job(items);
    });
    this.last = result.catch(() => undefined);
    return { items, result };
  }
}

/** What is asked in one turn shares a job, which waits for no earlier one. */
export class TurnBatcher<Item, Result> {
  private open?: { items: Item[]; results: Promise<Result[]> };

  constructor(
    private readonly job: (items: Item[]) => Promise<Result[]>,
    private readonly maxItems: number,
  ) {}

  ask(item: Item): Promise<Result | undefined> {
    if (!this.open || this.open.items.length === this.maxItems) {
      const items: Item[] = [];
      const results = endOfTurn().then(() => {
        if (this.open?.items === items) this.open = undefined;
        return this.job(items);
      });
      this.open = { items, results };
    }
    const index = this.open.items.push(item) - 1;
    return this.open.results.then((results) => results[index]);
  }
}
