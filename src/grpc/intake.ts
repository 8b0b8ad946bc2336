import { lobby, Queue } from '../http/index.js';

interface Source {
  /** Passes one piece on, if it can. */
  feed(): boolean;
}

/** Has what clients sent parsed in the lobby's slices, the oldest first. */
export class Intake {
  readonly sources = new Set<Source>();
  private readonly queue = new Queue();

  /** Call it when a source may have something to pass on. */
  wake(): void {
    // One job at a time, so this queue is never shed.
    if (this.queue.isEmpty) lobby.enqueue(this.queue, { start: this.step, refuse: this.step });
  }

  private readonly step = (): void => {
    for (const source of this.sources) {
      if (!source.feed()) continue;
      if (this.sources.size > 0) this.wake();
      return;
    }
  };
}
