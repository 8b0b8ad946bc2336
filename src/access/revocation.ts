import { Problem, type Tag } from '#cache';

export const revoked = () => new Problem('unauthorized', 'The API key has been revoked.');

/** The end of one stored key. An AbortSignal would search all its listeners to add one. */
export class Revocation {
  hasHappened = false;
  private readonly listeners = new Set<() => void>();

  /** The log entry that revokes the key names `tag`. */
  constructor(readonly tag: Tag) {}

  /** Calls back at once if it has happened. Returns how to stop listening. */
  listen(listener: () => void): () => void {
    if (this.hasHappened) listener();
    else this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  throwIfHappened(): void {
    if (this.hasHappened) throw revoked();
  }

  /** Settles as the work does, unless the key is revoked first. */
  race<Value>(work: Promise<Value>): Promise<Value> {
    return new Promise((resolve, reject) => {
      void work.then(resolve, reject).finally(this.listen(() => reject(revoked())));
    });
  }

  happen(): void {
    this.hasHappened = true;
    for (const listener of this.listeners) listener();
    this.listeners.clear();
  }
}
