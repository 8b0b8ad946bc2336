/** Runs `task` for 0 to `count - 1`, at most `width` at a time, and returns the results in order. */
export async function concurrently<T>(
  count: number,
  width: number,
  task: (index: number) => Promise<T>,
): Promise<T[]> {
  const results: T[] = [];
  let next = 0;
  const work = async () => {
    for (let index = next++; index < count; index = next++) results[index] = await task(index);
  };
  await Promise.all(Array.from({ length: width }, work));
  return results;
}
