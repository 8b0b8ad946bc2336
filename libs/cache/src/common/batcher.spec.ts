import * as fc from 'fast-check';
import { Batcher } from './batcher.js';

const seeded = { seed: 1 };

describe('Batcher', () => {
  it('never answers from a job that began before the question', async () => {
    const jobs = [];
    const started = () => new Promise((resolve) => setImmediate(() => setImmediate(resolve)));
    const batcher = new Batcher((items) => new Promise((end) => jobs.push({ items, end })));

    const first = batcher.ask('a');
    await started();
    const later = [batcher.ask('b'), batcher.ask('c')];
    await started();
    expect(jobs.map((job) => job.items)).toEqual([['a']]);

    jobs[0].end(Promise.reject(new Error('lost')));
    await expect(first).rejects.toThrow('lost');
    await started();
    jobs[1].end('second');
    expect(jobs[1].items).toEqual(['b', 'c']);
    expect(await Promise.all(later)).toEqual(['second', 'second']);
  });

  it('keeps each question whole and each job within its size', async () => {
    const questions = fc.array(fc.array(fc.nat(), { minLength: 1, maxLength: 5 }));
    await fc.assert(
      fc.asyncProperty(questions, async (asked) => {
        const batcher = new Batcher(async (items) => items, 5);
        const answers = await Promise.all(asked.map((items) => batcher.ask(...items)));
        expect([...new Set(answers)].flat()).toEqual(asked.flat());
        expect(answers.filter((items) => items.length > 5)).toEqual([]);
      }),
      seeded,
    );
  });
});
