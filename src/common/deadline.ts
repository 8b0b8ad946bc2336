/** Settles as `work` does, or rejects with `late()` after `ms`. The work is not cancelled. */
export function withDeadline<T>(work: Promise<T>, ms: number, late: () => Error): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      reject(late());
    }, ms);
    void work.then(resolve, reject).then(() => {
      clearTimeout(timer);
    });
  });
}
