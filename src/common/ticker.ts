/** Runs a chore now and then, never two at once. A chore that fails is tried at the next tick. */
export class Ticker {
  private timer?: NodeJS.Timeout;
  private running?: Promise<void>;

  constructor(private readonly chore: () => Promise<unknown>) {}

  start(everyMs: number): void {
    this.timer = setInterval(() => void this.tick(), everyMs).unref();
  }

  tick(): Promise<void> {
    const done = () => (this.running = undefined);
    return (this.running ??= this.chore().then(done, done));
  }

  async stop(): Promise<void> {
    clearInterval(this.timer);
    await this.running;
  }
}
