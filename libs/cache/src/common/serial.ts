/** Runs one job at a time, in order. Unlike a mutex, it costs nothing while it is free. */
export class Serial {
  private jobs = 0;
  private last: Promise<unknown> = Promise.resolve();

  get isBusy(): boolean {
    return this.jobs > 0;
  }

  run<Result>(job: () => Promise<Result>): Promise<Result> {
    const result = this.jobs++ === 0 ? job() : this.last.then(job);
    this.last = result.then(this.done, this.done);
    return result;
  }

  private readonly done = () => this.jobs--;
}
