import { QueryFailedError } from 'typeorm';
import { Random } from '../../robustness/random.js';
import { drawValues, topicsFor, Undo } from './actions.js';
import type { Pair } from './pair.js';

export const SEED = process.env.DIFFERENTIAL_SEED ?? '1';
export const STEPS = Number(process.env.DIFFERENTIAL_STEPS ?? 300);

/** Deletes would leave nothing to read, so the rows are put back this often. */
const STEPS_A_ROUND = 12;
const READS_A_ROUND = 20;

/** Random values break constraints. Any other failure is a fault. */
const isRefusal = (error: unknown) =>
  error instanceof Undo ||
  (error instanceof QueryFailedError && /constraint|duplicate|truncated/i.test(error.message));

/** Random writes on either instance. After each, every read of its round is checked. */
export async function walk(pair: Pair, seed = SEED, steps = STEPS) {
  const random = new Random(seed);
  const topics = topicsFor(pair.engine);
  const counts = { writes: 0, refused: 0, rereads: 0, hits: 0 };

  for (let round = 0; counts.writes < steps; round++) {
    const topic = topics[round % topics.length];
    const reads = Array.from({ length: READS_A_ROUND }, () => ({
      action: random.pick(topic.reads),
      values: drawValues(random),
      home: random.below(2),
    }));
    // Now and then the other instance reads, and may find the value in Redis.
    const readAll = async () => {
      const results = [];
      for (const { action, values, home } of reads) {
        results.push(await pair.read(random.chance(0.1) ? 1 - home : home, action, values));
      }
      return results;
    };
    await pair.reset();
    await readAll();
    for (const write of random.shuffled(topic.writes).slice(0, STEPS_A_ROUND)) {
      await pair.write(random.below(2), write, drawValues(random)).catch((error) => {
        if (!isRefusal(error)) throw error;
        counts.refused++;
      });
      counts.writes++;
      counts.rereads += reads.length;
      counts.hits += (await readAll()).filter(({ isHit }) => isHit).length;
    }
  }
  return counts;
}
