const WINDOW_MS = 10_000;
const LINES_PER_KIND = 3;
const MAX_KINDS = 50;

/** Lets a few lines of each kind through per window, and then tells how many it held back. */
export class Repeats {
  private readonly seen = new Map<string, number>();

  constructor(private readonly report: (kind: string, leftOut: number) => void) {}

  allow(kind: string): boolean {
    if (this.seen.size === 0) setTimeout(() => this.flush(), WINDOW_MS).unref();
    const key = this.seen.size < MAX_KINDS || this.seen.has(kind) ? kind : 'various others';
    const count = (this.seen.get(key) ?? 0) + 1;
    this.seen.set(key, count);
    return count <= LINES_PER_KIND;
  }

  private flush(): void {
    for (const [kind, count] of this.seen) {
      if (count > LINES_PER_KIND) this.report(kind, count - LINES_PER_KIND);
    }
    this.seen.clear();
  }
}
